import asyncio
import http.client
import json
import mimetypes
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx
import psutil
import pytest
from starlette.testclient import TestClient
from support import mixed

import linewise as lw
from linewise.data.progress import report
from linewise.web import ahead, views, workspace
from linewise.web.app import make_app

CSV = mixed().to_csv(index=False)


def connect(server):
    # Plain HTTP needs no certificates, which are slow to load.
    return httpx.Client(
        base_url=f"{server.root}api/",
        headers={"X-Linewise-Token": server.token},
        trust_env=False,
        verify=False,
        timeout=60,
    )


@pytest.fixture
def client(server):
    with connect(server) as opened:
        yield opened


def upload(client, name="data.csv", content=CSV):
    return client.post("upload", params={"name": name}, content=content).json()["table"]


def test_it_listens_on_loopback_only(server):
    listening = [c.laddr.ip for c in psutil.Process(server.process.pid).net_connections() if c.status == "LISTEN"]
    assert listening == ["127.0.0.1"]


@pytest.mark.parametrize("route", ["state", "upload", *views.VIEWS])
@pytest.mark.parametrize(
    "headers",
    [
        {"X-Linewise-Token": ""},
        {"X-Linewise-Token": "wrong"},
        {"Host": "example.com"},
        {"Origin": "http://example.com"},
        {"Origin": "null"},
    ],
)
def test_a_request_needs_the_token_and_our_own_address(client, route, headers):
    assert client.request("GET" if route == "state" else "POST", route, headers=headers, json={}).status_code == 403


def test_the_page_has_a_policy_and_holds_no_data(server, client):
    page = client.get(server.root, headers={"X-Linewise-Token": ""})
    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert "http" not in page.text
    assert client.get(server.root, headers={"Host": "example.com"}).status_code == 403


def test_no_request_names_a_path_or_a_machine(server, client, diabetes):
    request = {"table": upload(client, "../../escape.csv"), "formula": "y ~ x"}
    assert not list(server.folder.parent.rglob("escape.csv"))
    assert client.post("verdict", json={"table": str(diabetes), "formula": "progression ~ bmi"}).status_code == 400
    assert client.post("predictions", json={**request, "settings": {"file": str(diabetes)}}).status_code == 400
    assert client.post("pasted", json={"table": client.get("state").json()["examples"][0]["table"]}).status_code == 400
    for step in ({"do": "apply", "options": {"scheduler": server.root}}, {"do": "type", "name": "scheduler"}):
        assert "cannot use these options" in client.post("edit", json={**request, "step": step}).text
    for options in ({"scheduler": server.root}, {"data": str(diabetes)}, []):
        assert "cannot use these options" in client.post("verdict", json={**request, "options": options}).text
    for text in (
        client.post("verdict", json={**request, "formula": "y ~ q"}).text,
        client.post("report", json={**request, "format": "html"}).text,
        client.post("section", json={**request, "section": "code"}).text,
    ):
        assert "escape.csv" in text
        assert str(server.folder) not in text


def test_a_large_upload_is_refused_before_it_is_sent(server):
    connection = http.client.HTTPConnection(urlsplit(server.root).netloc, timeout=10)
    connection.request(
        "POST", "/api/upload", headers={"X-Linewise-Token": server.token, "Content-Length": str(3 * 2**30)}
    )
    assert connection.getresponse().status == 413
    connection.close()


def test_an_upload_with_no_stated_size_is_cut_off(in_process, monkeypatch):
    monkeypatch.setattr(workspace, "MOST_UPLOAD_BYTES", 100)
    assert in_process.post("upload", content=iter([b"x" * 60] * 2)).status_code == 413
    assert not list(in_process.app.state.workspace.folder.iterdir())


def test_a_long_fit_reports_progress_and_blocks_nothing(in_process, monkeypatch):
    halfway, release = threading.Event(), threading.Event()

    def slow_fit(formula, *arguments, **options):
        if "z" in formula:
            report(0.5)
            halfway.set()
            assert release.wait(30)
        return lw.fit(formula, *arguments, **options)

    monkeypatch.setattr(workspace, "fit", slow_fit)
    table = upload(in_process)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(in_process.post, "verdict", json={"table": table, "formula": "y ~ z", "job": "slow"})
        assert halfway.wait(30)
        assert in_process.get("state?job=slow").json()["progress"] == 0.5
        assert in_process.post("verdict", json={"table": table, "formula": "y ~ x"}).status_code == 200
        release.set()
        assert slow.result().status_code == 200


def test_a_step_brings_the_answers_that_are_quick_and_waits_for_no_others(in_process, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(
        workspace,
        "fit",
        lambda formula, *given, **options: (
            ("z" not in formula or release.wait(30)) and lw.fit(formula, *given, **options)
        ),
    )
    state = {"table": upload(in_process), "formula": "y ~ 1"}
    assert in_process.post("edit", json={**state, "step": {"do": "add", "column": "z"}}).json()["ahead"] == {}
    release.set()
    monkeypatch.setattr(ahead, "_WAIT_SECONDS", 30)
    own = {"section": "coefficients"}
    answer = in_process.post(
        "edit", json={**state, "step": {"do": "add", "column": "x"}, "sections": {"own": own}}
    ).json()
    assert answer["ahead"]["own"] == in_process.post("section", json={**answer["state"], **own}).json()
    assert answer["ahead"]["verdict"] == in_process.post("verdict", json=answer["state"]).json()


def test_a_fit_that_nobody_waits_for_is_stopped(monkeypatch):
    started, stopped = threading.Event(), threading.Event()

    def endless_fit(*_):
        started.set()
        try:
            for _ in range(3000):
                report(0.5)
                time.sleep(0.01)
        except Exception:
            stopped.set()
            raise

    async def receive():
        if messages:
            return messages.pop()
        await asyncio.to_thread(started.wait, 30)
        return {"type": "http.disconnect"}

    monkeypatch.setattr(workspace, "fit", endless_fit)
    app = make_app("t", 1)
    with TestClient(app, "http://127.0.0.1:1/api/", headers={"X-Linewise-Token": "t"}) as client:
        body = json.dumps({"table": upload(client), "formula": "y ~ x"}).encode()
        messages = [{"type": "http.request", "body": body}]
        headers = [(b"host", b"127.0.0.1:1"), (b"x-linewise-token", b"t")]
        scope = {"type": "http", "method": "POST", "path": "/api/verdict", "headers": headers}
        client.portal.call(app, scope, receive, lambda _: asyncio.sleep(0))
    assert stopped.is_set()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_uploads_are_private_and_removed_on_exit(start_server, tmp_path, stop, diabetes):
    with start_server(tmp_path, diabetes) as server, connect(server) as client:
        upload(client)
        assert client.post("table", json={"table": client.get("state").json()["file"]}).json()["rows"] == 442
        (folder,) = tmp_path.glob("linewise-*")
        assert (folder.stat().st_mode & 0o777, len(list(folder.iterdir()))) == (0o700, 1)
        os.kill(server.process.pid, stop)
        server.process.join(20)
        assert not folder.exists()
    assert diabetes.exists()


def test_scripts_are_served_as_scripts_whatever_the_system_says():
    mimetypes.add_type("text/plain", ".js")
    with TestClient(make_app("t", 1), "http://127.0.0.1:1/") as client:
        assert client.get("page.js").headers["content-type"].startswith("text/javascript")
