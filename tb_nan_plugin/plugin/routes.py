"""The HTTP routes. They are private to the tab, and change with it."""

import json
import logging
import os
from collections.abc import Callable
from importlib import resources
from typing import TYPE_CHECKING, get_args

from tensorboard.backend import http_util
from werkzeug.exceptions import HTTPException, NotFound
from werkzeug.wrappers import Request, Response

from tb_nan_plugin.diagnosis.strict import raise_if_strict
from tb_nan_plugin.format.notes import During
from tb_nan_plugin.plugin import parameters
from tb_nan_plugin.plugin.loader import Loader
from tb_nan_plugin.reading import queries
from tb_nan_plugin.reading.export import csv_pieces
from tb_nan_plugin.reading.queries.shared.wire import Json
from tb_nan_plugin.reading.run_log import RunLog

if TYPE_CHECKING:
    from _typeshed.wsgi import WSGIApplication

_PATIENCE_SECONDS = 0.3  # most reloads end sooner, and then need no second request

Handler = Callable[[Request], Json | Response]


class Routes:
    def __init__(self, loader: Loader, logdir: str) -> None:
        self._loader, self._logdir = loader, logdir

    def apps(self) -> dict[str, "WSGIApplication"]:
        handlers: dict[str, Handler] = {
            "/index.js": self._bundle,
            "/runs": self._runs,
            "/overview": lambda r: queries.overview(
                self._run(r),
                parameters.optional_integer(r, "restart"),
                parameters.optional_integer(r, "failure"),
            ),
            "/series": lambda r: queries.series(
                self._run(r), parameters.tensors(r), parameters.view(r)
            ),
            "/siblings": self._siblings,
            "/pinpoint": lambda r: queries.pinpoint(
                self._run(r),
                parameters.tensors(r),
                parameters.view(r),
                parameters.choice(r, "extreme", queries.EXTREMES),
            ),
            "/moved_first": lambda r: queries.moved_first(
                self._run(r), parameters.integer(r, "step"), parameters.integer(r, "restart")
            ),
            "/trouble": lambda r: queries.trouble(self._run(r), parameters.view(r)),
            "/heat_map": lambda r: queries.heat_map(self._run(r), parameters.view(r)),
            "/clipping": lambda r: queries.clipping(
                self._run(r), parameters.tensors(r, most=1)[0], parameters.view(r)
            ),
            "/parting": lambda r: queries.parting(
                self._run(r), self._run(r, "other"), parameters.optional_integer(r, "restart")
            ),
            "/differences": lambda r: queries.differences(
                self._run(r), self._run(r, "other"), parameters.view(r)
            ),
            "/step": self._step,
            "/next_failure": lambda r: queries.next_failure(
                self._run(r),
                parameters.integer(r, "step"),
                backwards=parameters.flag(r, "backwards"),
                restart=parameters.optional_integer(r, "restart"),
            ),
            "/csv": self._csv,
        }
        return {path: _app(handler) for path, handler in handlers.items()}

    def _run(self, request: Request, parameter: str = "run") -> RunLog:
        """A run's name is only ever looked up among those found, never used as a path."""
        name = parameters.text(request, parameter)
        log = self._loader.run(name)
        if log is None:
            raise NotFound(f"there is no run {name!r}")
        return log

    def _bundle(self, request: Request) -> Response:
        code = (resources.files("tb_nan_plugin.plugin") / "static" / "index.js").read_bytes()
        return _respond(request, code, "text/javascript")

    def _runs(self, request: Request) -> Json:
        if parameters.flag(request, "reload"):
            self._loader.reload()
        folder = os.path.basename(os.path.abspath(self._logdir))
        return {**self._loader.listing(_PATIENCE_SECONDS), "logdir": self._logdir, "folder": folder}

    def _siblings(self, request: Request) -> Json:
        log = self._run(request)
        return queries.siblings(log, self._loader.siblings(log), parameters.view(request))

    def _step(self, request: Request) -> Json:
        log, step = self._run(request), parameters.integer(request, "step")
        restart = parameters.optional_integer(request, "restart")
        during = parameters.choice(request, "during", get_args(During))
        try:
            return queries.step_table(log, step, restart, during)
        except queries.NoStepsError as error:
            raise NotFound(f"run {log.name!r}: {error}") from None

    def _csv(self, request: Request) -> Response:
        log, view = self._run(request), parameters.view(request)
        keys = set(parameters.tensors(request, least=0))
        pieces = csv_pieces([log], lambda t: not keys or t.key in keys, view.first, view.last)
        return Response(
            (piece.encode(errors="backslashreplace") for piece in pieces),
            content_type="text/csv; charset=utf-8",
            headers={"Content-Disposition": "attachment", "X-Content-Type-Options": "nosniff"},
        )


def _app(handler: Handler) -> "WSGIApplication":
    @Request.application
    def app(request: Request) -> Response:
        try:
            result = handler(request)
            if isinstance(result, Response):
                return result
            body = json.dumps(result, allow_nan=False, separators=(",", ":"))
            return _respond(request, body, "application/json")
        except HTTPException as error:
            return _respond(request, error.description or "", "text/plain", error.code or 400)
        except Exception as error:  # The tab shows the reason, in place of a bare 500.
            raise_if_strict(error)
            logging.getLogger(__name__).exception("Numerics could not answer %s", request.path)
            return _respond(request, f"{error!r:.300}", "text/plain", 500)

    return app


def _respond(request: Request, body: str | bytes, kind: str, code: int = 200) -> Response:
    response: Response = http_util.Respond(request, body, kind, code=code)
    return response
