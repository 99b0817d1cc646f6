"""One server and one browser. LINEWISE_SCREENSHOTS names a folder for a picture of each test's last state."""

import json
import multiprocessing
import os
import secrets
import shutil
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright
from starlette.testclient import TestClient

from linewise.core.errors import LinewiseError
from linewise.core.tables import plain
from linewise.web import blocks
from linewise.web.analysis import Analysis
from linewise.web.app import make_app
from linewise.web.editing import take_step
from linewise.web.views import VIEWS
from linewise.web.workspace import File, Workspace

expect.set_options(timeout=20_000)
# The address bar is a web page of its own, which takes a second to load.
NO_ADDRESS_BAR = "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,PreloadTopChromeWebUI"
WINDOW = {"width": 1000, "height": 640}
# Back to the welcome, which is far quicker than loading the page again.
AFRESH = """async () => {
    const {steps, view, tell} = await import("./store.js");
    Object.assign(steps, {past: [], now: {table: "", formula: "", options: {}, per: {}, kept: []}, future: []});
    for (const name in view) delete view[name];
    Object.assign(view, {tab: "data", open: {}, settings: {}, drafts: {}, firstRow: 0, firstColumn: 0});
    tell([]);
    document.body.hidden = true;
}"""
# Each server is forked from one process that has done the imports, which take over a second.
FORKING = multiprocessing.get_context("forkserver")
FORKING.set_forkserver_preload(["linewise.web.server"])
SERVE = """
import runpy, sys, tempfile
tempfile.tempdir, sys.argv[1:] = folder, ["serve", "--no-browser", *arguments]
sys.stdout = open(output.fileno(), "w", closefd=False)
runpy.run_module("linewise", run_name="__main__")
"""


@contextmanager
def serving(folder, *arguments):
    printed, output = FORKING.Pipe(duplex=False)
    given = {"folder": str(folder), "arguments": list(map(str, arguments)), "output": output}
    process = FORKING.Process(target=exec, args=(SERVE, given))
    process.start()
    output.close()
    try:
        with open(printed.fileno(), closefd=False) as lines:
            address = lines.readline().split()[-1]
        root, _, token = address.partition("?token=")
        yield SimpleNamespace(process=process, address=address, root=root, token=token, folder=folder)
    finally:
        process.terminate()
        process.join()


@pytest.fixture(scope="session")
def start_server():
    return serving


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def in_process():
    with TestClient(make_app("t", 1), "http://127.0.0.1:1/api/", headers={"X-Linewise-Token": "t"}) as opened:
        yield opened


@pytest.fixture(scope="module")
def tab(server):
    """One browser tab for all the tests, as a new one is slow to open, and the faults that it has seen."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        (pytest.fail if os.environ.get("LINEWISE_REQUIRE_BROWSER") else pytest.skip)("chromium is not on the PATH")
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=path, args=[NO_ADDRESS_BAR]).new_context(
            permissions=["clipboard-read", "clipboard-write"], viewport=WINDOW
        )
        page, faults = context.new_page(), []
        own = (server.root, "data:", "blob:")
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.on("response", lambda answer: answer.status >= 500 and faults.append(answer.request.post_data))
        page.goto(server.address)
        yield page, faults


@pytest.fixture
def page(tab, request):
    """The page, hidden: laying out and painting each step would take a third of the tests' time."""
    page, faults = tab
    faults.clear()
    if page.viewport_size != WINDOW:
        page.set_viewport_size(WINDOW)
    page.evaluate(AFRESH)
    yield page
    if folder := os.environ.get("LINEWISE_SCREENSHOTS"):
        page.evaluate("document.body.hidden = false")
        page.screenshot(path=f"{folder}/{request.node.name}.png")
    page.unroute_all()
    assert not faults


@pytest.fixture
def visible(page):
    """For a test that looks at the page, or uses the pointer or the keyboard."""
    page.evaluate("document.body.hidden = false")


class Steps:
    """Keeps the state as the browser does, and calls the views with it."""

    def __init__(self, workspace):
        self.workspace, self.state = workspace, {}

    def ask(self, view, **request):
        request = {**self.state, **request}
        return json.loads(json.dumps(plain(VIEWS[view](Analysis.of(self.workspace, request), request))))

    def take(self, do, **step):
        """Gives the formula and the options. ``said`` and ``refusal`` then hold what the page would tell."""
        try:
            after, said, _ = take_step(Analysis.of(self.workspace, self.state), {"do": do, **step})
            self.state, self.said, self.refusal = after.content(), [notice.text for notice in said], None
        except LinewiseError as error:
            self.refusal = blocks.refusal(error)
        return self.state["formula"], self.state["options"]

    def open(self, content):
        return self.take("open", table=self.upload(content))

    def upload(self, content):
        path = self.workspace.folder / secrets.token_hex()
        path.write_text(content if isinstance(content, str) else content.to_csv(index=False))
        return self.workspace.add(File(path, "data.csv", "upload"))

    def section(self, name, **settings):
        return self.ask("section", section=name, settings=settings)["blocks"]


@pytest.fixture(scope="module")
def workspace():
    with closing(Workspace()) as opened:
        yield opened


@pytest.fixture(scope="module")
def table(workspace, request):
    return Steps(workspace).upload(request.module.FRAME)


@pytest.fixture
def steps(workspace, table, monkeypatch):
    """The page without a browser, with the module's FRAME open. A figure is described, but not drawn."""
    monkeypatch.setattr(blocks, "drawn", lambda sheet, narrow: [{"alt": panel.alt} for panel in sheet.panels])
    opened = Steps(workspace)
    opened.take("open", table=table)
    return opened
