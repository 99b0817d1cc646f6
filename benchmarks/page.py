"""Time the page in Chromium: from a click to the numbers, and to the figure. The argument is the number of rounds.

Each round is a first visit: a new server and a new browser profile, a pause on the welcome, a click on the example, and
ticks of predictors that the server has not fitted. A time ends when the frame that holds the result has been painted.
"""

import shutil
import subprocess
import sys
import time
from statistics import median

import psutil
from playwright.sync_api import sync_playwright

READING_SECONDS = 3
CLICKS = {
    "The example": "button:text-is('Try the example')",
    "A second predictor": "[id='predictor bp']",
    "A third predictor": "[id='predictor s5']",
}
TIMED = """control => {
    const find = (selector) => document.querySelector(selector);
    const [table, figure] = [find("#coefficients tbody")?.textContent, find("#figure svg")];
    const isFresh = (id) => find(`#${id} .results[aria-busy=false]`);
    const painted = (holds) => new Promise((resolve) => {
        const observer = new MutationObserver(() => {
            if (!holds()) return;
            observer.disconnect();
            requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
        });
        observer.observe(document.body, {subtree: true, childList: true, attributes: true, characterData: true});
    });
    const times = [
        painted(() => isFresh("coefficients") && find("#coefficients tbody").textContent !== table),
        painted(() => ["coefficients", "verdict", "explanation"].every(isFresh)),
        painted(() => find("#figure svg") !== figure),
    ];
    const start = performance.now();
    control.click();
    return Promise.all(times);
}"""


def wait_until_idle(process):
    """On a loaded machine, the pause alone would end before the server's warm-up does."""
    while process.cpu_percent(0.3) > 0:
        pass


def visit(browser):
    """For each click, the three times and the server's CPU time, in milliseconds."""
    command = [sys.executable, "-m", "linewise", "serve", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, browser.new_context() as context:
        try:
            page, process = context.new_page(), psutil.Process(server.pid)
            page.goto(server.stdout.readline().split()[-1])
            time.sleep(READING_SECONDS)
            for selector in CLICKS.values():
                control = page.wait_for_selector(selector)
                wait_until_idle(process)
                before = sum(process.cpu_times()[:2])
                times = control.evaluate(TIMED)
                yield [*times, 1000 * (sum(process.cpu_times()[:2]) - before)]
        finally:
            server.terminate()


def main(rounds):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        visits = [list(visit(browser)) for _ in range(rounds)]
    print(f"Milliseconds, as the median and range of {rounds} first visits. Load: {psutil.getloadavg()[0]:.1f}\n")
    print("| Click | Coefficients | With the verdict and sentences | Figure | Server's CPU |\n|---|--:|--:|--:|--:|")
    for name, runs in zip(CLICKS, zip(*visits, strict=True), strict=True):
        cells = (f"{median(own):.0f} ({min(own):.0f} to {max(own):.0f})" for own in zip(*runs, strict=True))
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 7)
