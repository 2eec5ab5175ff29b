"""Who may talk to the editor, and how the command starts and ends."""

import json
import re
import signal
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace

import pytest


def request(server, method, path, body=None, **headers):
    connection = HTTPConnection("127.0.0.1", server.server_port)
    connection.request(method, path, body, headers)
    response = connection.getresponse()
    return response.status, response.read()


def test_only_the_printed_address_works_and_only_from_its_own_page(serve):
    server = serve()
    api, edit = f"/api?token={server.token}", json.dumps({"action": "tidy", "on": True})
    assert server.server_address[0] == "127.0.0.1"
    assert request(server, "GET", f"/?token={server.token}")[0] == 200
    assert request(server, "GET", f"/shop/big.py?token={server.token}")[0] == 404
    refused = [
        request(server, "GET", "/"),
        request(server, "GET", f"/?token={server.token}", Host="other.example"),
        request(server, "POST", "/api?token=%C3%A9", edit),
        request(server, "POST", api, edit, Origin="http://other.example"),
        request(server, "POST", api, edit, Origin="null"),
    ]
    assert {status for status, _ in refused} == {403}
    assert server.editor.is_saved
    request(server, "POST", api, edit, Origin=f"http://127.0.0.1:{server.server_port}")
    assert not server.editor.is_saved


@pytest.mark.parametrize(
    "body",
    ["{", "[]", "{}", '{"action": "move", "units": [999], "to": ""}', '{"action": "move", "units": [3], "to": "x.py"}'],
)
def test_a_bad_request_is_answered_and_changes_nothing(serve, body):
    server = serve()
    status, reply = request(server, "POST", f"/api?token={server.token}", body)
    assert status == 400 or "bug" not in json.loads(reply)["error"]
    assert server.editor.is_saved


def test_the_command_prints_its_address_and_keeps_unsaved_edits_on_ctrl_c(shop, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(shop.root.parent))
    before = shop.snapshot()
    with subprocess.Popen(
        [sys.executable, "-B", "-m", "splitter", "edit", "--no-browser"],
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            port, query = re.search(r"http://127\.0\.0\.1:(\d+)/(\?token=.{20,})", process.stdout.readline()).groups()
            edit = json.dumps({"action": "add", "name": "spare", "units": []})
            request(SimpleNamespace(server_port=int(port)), "POST", f"/api{query}", edit)
        finally:
            process.send_signal(signal.SIGINT)
        said = process.communicate()[0]
    assert process.returncode == 0
    assert "shop/big/spare.py" in Path(said.split("kept in ")[1].strip()).read_text()
    assert shop.snapshot() == before


def test_a_missing_plan_is_a_usage_error(scratch):
    assert "Run `splitter plan FILE` first" in scratch.splitter("edit", exit_code=2).stderr
