"""One server and one browser. LINEWISE_SCREENSHOTS names a folder for a picture of each test's last state."""

import multiprocessing
import os
import shutil
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright
from starlette.testclient import TestClient

from linewise.web import ahead, blocks
from linewise.web.app import make_app

expect.set_options(timeout=20_000)
WINDOW = {"width": 1000, "height": 640}
# Back to the welcome, which is far quicker than loading the page again.
AFRESH = """async () => {
    const {steps, view, tell} = await import("./store.js");
    Object.assign(steps, {past: [], now: {table: "", formula: "", options: {}, per: {}, kept: []}, future: []});
    for (const name in view) delete view[name];
    Object.assign(view, {tab: "data", open: {}, settings: {}, drafts: {}, firstRow: 0, firstColumn: 0});
    tell([]);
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
        context = playwright.chromium.launch(executable_path=path).new_context(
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
    page, faults = tab
    faults.clear()
    if page.viewport_size != WINDOW:
        page.set_viewport_size(WINDOW)
    page.evaluate(AFRESH)
    yield page
    if folder := os.environ.get("LINEWISE_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{request.node.name}.png")
    page.unroute_all()
    assert not faults


class Steps:
    """Keeps the state, as the browser does."""

    def __init__(self, client):
        self.client, self.state = client, {}

    def take(self, do, **step):
        self.answer = self.client.post("edit", json={**self.state, "step": {"do": do, **step}}).json()
        self.state = self.answer.get("state", self.state)
        return self.state["formula"], self.state["options"]

    def open(self, content):
        return self.take("open", table=self.upload(content))

    def upload(self, content):
        content = content if isinstance(content, str) else content.to_csv(index=False)
        return self.client.post("upload", content=content).json()["table"]

    def section(self, name, **settings):
        return self.client.post("section", json={**self.state, "section": name, "settings": settings}).json()["blocks"]


@pytest.fixture
def steps(in_process, monkeypatch):
    """The page without a browser. Nothing is fitted or drawn that a test does not ask for."""
    monkeypatch.setattr(ahead, "MOST_BYTES", 0)
    monkeypatch.setattr(blocks, "drawn", lambda sheet, narrow: [{"alt": panel.alt} for panel in sheet.panels])
    return Steps(in_process)
