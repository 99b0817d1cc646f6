import http.client
import json
import mimetypes
import re
import shlex
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx
import psutil
import pytest
from starlette.testclient import TestClient
from support import mixed

import linewise as lw
from linewise.data.progress import report
from linewise.documents.writers.html import to_html
from linewise.web import views, workspace
from linewise.web.app import make_app

CSV = mixed().to_csv(index=False)


def connect(server):
    return httpx.Client(
        base_url=f"{server.root}api/", headers={"X-Linewise-Token": server.token}, trust_env=False, timeout=60
    )


@pytest.fixture
def client(server):
    with connect(server) as opened:
        yield opened


@pytest.fixture
def in_process():
    with TestClient(make_app("t", 1), "http://127.0.0.1:1/api/", headers={"X-Linewise-Token": "t"}) as opened:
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
    assert client.post("fit", json={"table": str(diabetes), "formula": "progression ~ bmi"}).status_code == 400
    assert client.post("predict", json={**request, "values": str(diabetes)}).status_code == 400
    for options in ({"scheduler": server.root}, {"data": str(diabetes)}, []):
        assert "cannot use these options" in client.post("fit", json={**request, "options": options}).text
    for text in (
        client.post("fit", json={**request, "formula": "y ~ q"}).text,
        client.post("report", json={**request, "format": "html"}).text,
    ):
        assert "escape.csv" in text
        assert str(server.folder) not in text


def test_the_code_on_the_page_gives_the_same_result(client, run, tmp_path, monkeypatch, capsys):
    options = {"se": "hc3", "missing": ["-999"], "exclude": [2]}
    answer = client.post(
        "fit", json={"table": upload(client, "my data.csv"), "formula": "y ~ x * g", "options": options}
    ).json()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my data.csv").write_text(CSV)
    model = lw.fit("y ~ x * g", "my data.csv", **options)
    assert answer["explanation"] == to_html(model.explain().answer("page"))
    exec(answer["python"], {})
    assert str(model) in capsys.readouterr().out
    assert json.loads(run(*shlex.split(answer["command"])[1:], "--json").out)["stats"] == model.to_dict()["stats"]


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

    def slow_fit(formula, *arguments):
        if "z" in formula:
            report(0.5)
            halfway.set()
            assert release.wait(30)
        return lw.fit(formula, *arguments)

    monkeypatch.setattr(workspace, "fit", slow_fit)
    table = upload(in_process)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(in_process.post, "fit", json={"table": table, "formula": "y ~ z", "job": "slow"})
        assert halfway.wait(30)
        assert in_process.get("state?job=slow").json()["progress"] == 0.5
        assert in_process.post("fit", json={"table": table, "formula": "y ~ x"}).status_code == 200
        release.set()
        assert slow.result().status_code == 200


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_uploads_are_private_and_removed_on_exit(start_server, tmp_path, stop, diabetes):
    with start_server(tmp_path, diabetes) as server, connect(server) as client:
        upload(client)
        assert client.get("state").json()["file"]["name"] == str(diabetes)
        (folder,) = tmp_path.glob("linewise-*")
        assert (folder.stat().st_mode & 0o777, len(list(folder.iterdir()))) == (0o700, 1)
        server.process.send_signal(stop)
        server.process.wait(20)
    assert not folder.exists()
    assert diabetes.exists()


@pytest.mark.parametrize("typed", [" ", "", "NA"])
def test_a_blank_predictor_is_one_message(in_process, typed):
    request = {"table": upload(in_process), "formula": "y ~ x", "values": {"x": typed}}
    assert "Give a value for each predictor" in in_process.post("predict", json=request).json()["error"]


def test_typed_values_are_read_as_the_file_was(in_process):
    table = upload(in_process, content="x;y\n1.000;3\n2.000;5\n3.000;7\n4.000;9\n")
    request = {"table": table, "formula": "y ~ x", "options": {"decimal": ","}, "values": {"x": "2.500"}}
    answer = in_process.post("predict", json=request).json()
    assert re.search(r">6(\.0*)?<", answer["html"])
    assert not answer["warning"]


def test_scripts_are_served_as_scripts_whatever_the_system_says():
    mimetypes.add_type("text/plain", ".js")
    with TestClient(make_app("t", 1), "http://127.0.0.1:1/") as client:
        assert client.get("page.js").headers["content-type"].startswith("text/javascript")
