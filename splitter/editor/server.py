"""Serves the editor's page to one user's browser, and passes its requests to the plan editor."""

import json
import secrets
import threading
from base64 import b64encode
from collections.abc import Callable
from hashlib import sha256
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qs, urlsplit

from splitter.api.editing import PlanEditor
from splitter.editor.actions import answer
from splitter.errors import UsageError
from splitter.project import StrPath
from splitter.project.syntax import deep_recursion

_HOST = "127.0.0.1"
_LARGEST_REQUEST = 2_000_000
_SCRIPTS = ("common.js", "board.js", "sidebar.js", "dialogs.js", "main.js")


class EditorServer(ThreadingHTTPServer):
    def __init__(self, plan_file: StrPath | None, port: int = 0) -> None:
        with deep_recursion():
            self.editor = PlanEditor(plan_file)
        self.lock = threading.Lock()
        self.token = secrets.token_urlsafe(24)
        self.page, self.policy = _page()
        try:
            super().__init__((_HOST, port), _Handler)
        except OSError as error:
            raise UsageError(f"port {port} can't be used: {error.strerror}. Leave out --port.") from None

    @property
    def address(self) -> str:
        return f"http://{_HOST}:{self.server_port}/?token={self.token}"

    def handle_error(self, request: object, client_address: object) -> None:
        """A browser that hangs up is no news, and `answer` reports everything else to the page."""


class _Handler(BaseHTTPRequestHandler):
    server: EditorServer
    timeout = 30

    def do_GET(self) -> None:
        self._serve("/", lambda: self._send(HTTPStatus.OK, "text/html", self.server.page))

    def do_POST(self) -> None:
        self._serve("/api", self._answer)

    def log_message(self, format: str, *args: Any) -> None:
        """Addresses hold the token, so they are not logged."""

    def _serve(self, path: str, respond: Callable[[], None]) -> None:
        """Other sites can make a browser send requests here, but can't set these headers or know the token."""
        url, host = urlsplit(self.path), self.headers.get("Host", "")
        token = parse_qs(url.query).get("token", [""])[0]
        is_local = host in (f"{name}:{self.server.server_port}" for name in (_HOST, "localhost"))
        is_own_page = self.headers.get("Origin", f"http://{host}") == f"http://{host}"
        if not (is_local and is_own_page and secrets.compare_digest(token.encode(), self.server.token.encode())):
            self._send(HTTPStatus.FORBIDDEN, "text/plain", b"Open the address that `splitter edit` printed.\n")
        elif url.path != path:
            self._send(HTTPStatus.NOT_FOUND, "text/plain", b"There is no such page.\n")
        else:
            respond()

    def _answer(self) -> None:
        try:
            size = int(self.headers.get("Content-Length", ""))
            request = json.loads(self.rfile.read(size)) if 0 <= size <= _LARGEST_REQUEST else None
        except (ValueError, RecursionError):
            request = None
        if not isinstance(request, dict):
            self._send(HTTPStatus.BAD_REQUEST, "text/plain", b"The request must be a JSON object.\n")
            return
        with self.server.lock, deep_recursion():
            reply = answer(self.server.editor, request)
        self._send(HTTPStatus.OK, "application/json", json.dumps(reply).encode())

    def _send(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", self.server.policy)
        self.send_header("Cache-Control", "no-store")
        self.send_header("Referrer-Policy", "strict-origin")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(body)


def _page() -> tuple[bytes, str]:
    """The page with its style and script inside, and the policy that lets it load nothing else."""
    own = files("splitter.editor")
    style = files("splitter.report").joinpath("plan_page.css").read_text("utf-8") + (own / "page.css").read_text(
        "utf-8"
    )
    script = '"use strict";\n' + "".join((own / name).read_text("utf-8") for name in _SCRIPTS)
    page = (own / "page.html").read_text("utf-8")
    page = page.replace("<style>", f"<style>{style}").replace("<script>", f"<script>{script}")
    policy = (
        f"default-src 'none'; script-src 'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'; "
        "style-src 'unsafe-inline'; img-src data:; connect-src 'self'; frame-ancestors 'none'; form-action 'none'"
    )
    return page.encode(), policy
