"""Run the page on this computer only."""

import gc
import secrets
import signal
import socket
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

import uvicorn

from linewise.core.errors import OptionError
from linewise.web.app import make_app

HOST = "127.0.0.1"


def run_server(file: Path | None, port: int, open_browser: bool) -> None:
    """Serve until interrupted. Port 0 is any free one."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise OptionError(f"Cannot use port {port}: {error.strerror}. Choose another, or leave out --port.") from None
    # The kernel would hold each small answer back for 40 ms, waiting for more.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
    app = make_app(token, port, file)
    # A connection outlasts a pause for thought, so that the next click needs no new one.
    config = uvicorn.Config(app, log_level="warning", ws="none", timeout_keep_alive=600, timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)
    # Closing the terminal, or a stop before the server is up, must also remove the uploads.
    for name in ("SIGHUP", "SIGTERM", "SIGINT"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), server.handle_exit)
    address = f"http://{HOST}:{port}/?token={token}"
    print(f"linewise is at {address}\nYour data stays on this computer. Press Ctrl-C to stop.", flush=True)
    if open_browser:
        threading.Thread(target=_open, args=(address,), daemon=True).start()
    # A full collection would walk all that the libraries have loaded, and stall a click for a tenth of a second.
    gc.freeze()
    try:
        server.run([listener])
    finally:
        app.state.workspace.close()


def _open(address: str) -> None:
    with suppress(webbrowser.Error):
        webbrowser.open(address)
