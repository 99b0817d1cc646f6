"""The page's routes. Each computes on a thread, so that a long fit holds up no other request."""

import asyncio
import json
import mimetypes
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from linewise.core.errors import LinewiseError
from linewise.core.tables import plain
from linewise.data.progress import listening
from linewise.documents.writers.formats import Download
from linewise.web import views
from linewise.web.analysis import Analysis
from linewise.web.blocks import refusal
from linewise.web.examples import offered_examples
from linewise.web.guard import Guard
from linewise.web.workspace import MOST_UPLOAD_BYTES, File, Origin, TooLarge, Workspace

MOST_REQUEST_BYTES = 2**20


class _Abandoned(Exception):
    """The page no longer waits for this answer."""


def make_app(token: str, port: int, file: Path | None = None) -> Starlette:
    """The application. Its uploads are removed when it shuts down."""
    # Python takes these from the Windows registry, where .js can be text/plain, which browsers refuse to run.
    for ending, kind in {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}.items():
        mimetypes.add_type(kind, ending)
    workspace = Workspace()
    start = {
        "examples": offered_examples(workspace),
        "file": file and workspace.add(File(file, str(file), "command")),
        "most_bytes": MOST_UPLOAD_BYTES,
    }
    progress: dict[str, float] = {}

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        try:
            yield
        finally:
            workspace.close()

    async def upload(request: Request) -> Response:
        name, size = request.query_params.get("name", ""), int(request.headers.get("content-length", 0))
        origin: Origin = "paste" if "pasted" in request.query_params else "upload"
        return _json({"table": await workspace.receive(name, origin, size, request.stream())})

    async def state(request: Request) -> Response:
        fractions = (progress.get(job) for job in request.query_params.getlist("job"))
        return _json({**start, "latest": workspace.latest, "progress": next(filter(None, fractions), None)})

    def computed(view: views.View) -> Callable[[Request], Awaitable[Response]]:
        def work(content: dict[str, Any], has_left: Callable[[], bool]) -> Response:
            job = str(content.get("job"))

            def listen(fraction: float) -> None:
                if has_left():
                    raise _Abandoned
                progress[job] = fraction

            try:
                with listening(listen):
                    answer = view(Analysis.of(workspace, content), content)
            except _Abandoned:
                return Response(status_code=400)
            finally:
                progress.pop(job, None)
            if not isinstance(answer, Download):
                return _json(answer)
            headers = {"Content-Disposition": f'attachment; filename="{answer.name}"'}
            return Response(answer.content, headers=headers, media_type=answer.media_type)

        async def endpoint(request: Request) -> Response:
            content = await _content(request)
            # After the body, the only message that can come says that the browser has hung up.
            leaving = asyncio.ensure_future(request.receive())
            try:
                return await run_in_threadpool(work, content, leaving.done)
            finally:
                leaving.cancel()

        return endpoint

    routes = [
        Route("/api/state", state),
        Route("/api/upload", upload, methods=["POST"]),
        *(Route(f"/api/{name}", computed(view), methods=["POST"]) for name, view in views.VIEWS.items()),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    app = Starlette(
        routes=routes,
        middleware=[Middleware(Guard, token=token, port=port)],
        exception_handlers={LinewiseError: _refused, ClientDisconnect: lambda *_: Response(status_code=400)},
        lifespan=lifespan,
    )
    app.state.workspace = workspace
    return app


async def _content(request: Request) -> dict[str, Any]:
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > MOST_REQUEST_BYTES:
            raise TooLarge(f"A request may have up to {MOST_REQUEST_BYTES:,} bytes. Shorten the formula.")
    try:
        content = json.loads(body)
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict):
        raise LinewiseError("The request is not a JSON object. Reload the page.")
    return content


def _refused(_: Request, error: Exception) -> Response:
    assert isinstance(error, LinewiseError)
    return _json(refusal(error), 413 if isinstance(error, TooLarge) else 400)


def _json(content: Any, status: int = 200) -> Response:
    # Escaping to ASCII carries even a name that is not valid Unicode.
    return Response(json.dumps(plain(content)), status, media_type=JSONResponse.media_type)
