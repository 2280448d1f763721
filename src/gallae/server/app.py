"""The routes."""

from collections.abc import Awaitable, Callable
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from fastapi.security import HTTPBearer
from prometheus_client import generate_latest

from gallae.server import schema
from gallae.server.access import Access
from gallae.server.answering import Answerer
from gallae.server.gate import Gate, Json
from gallae.server.limits import Limits
from gallae.server.metrics import Metrics
from gallae.server.reading import check_explainable, read_texts
from gallae.server.watching import WatchedModel

_PAGE = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}


def make_app(watched: WatchedModel, metrics: Metrics, access: Access, limits: Limits) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(
        title="gallae",
        version=version("gallae"),
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.add_middleware(Gate, access=access, metrics=metrics)
    answerer = Answerer(watched)
    # This only tells the schema about the token. The gate checks it.
    closed = [Depends(HTTPBearer(auto_error=False))] if access.token else []
    posted: dict[str, Any] = {
        "dependencies": closed,
        "responses": schema.REFUSALS,
        "openapi_extra": schema.request_body(limits),
    }

    async def answer(texts: list[str], explain: bool) -> Response:
        answers = await answerer.answer(texts, explain)
        metrics.texts.inc(len(texts))
        metrics.doubtful.inc(sum(row["needs_review"] for row in answers.predictions))
        return Json(answers._asdict())

    @app.post("/predict", response_model=schema.Predictions, **posted)
    async def predict(request: Request) -> Response:
        """Label each text."""
        return await answer(await read_texts(request, limits), explain=False)

    @app.post("/explain", response_model=schema.ExplainedPredictions, **posted)
    async def explain(request: Request) -> Response:
        """Label each text, and share the label's score out among its words."""
        texts = await read_texts(request, limits)
        check_explainable(texts, limits)
        return await answer(texts, explain=True)

    @app.get("/health", response_model=schema.Health)
    async def health() -> Response:
        """Answers once the model is warm."""
        return Json({"status": "ok", "model": watched.current.fingerprint})

    @app.get("/model", dependencies=closed)
    def model() -> Response:
        """The model's fingerprint, labels, settings and scores, and the server's limits."""
        served = watched.current
        return Json({"model": served.fingerprint, "limits": limits._asdict()} | served.model.info())

    @app.get("/metrics", response_class=PlainTextResponse, dependencies=closed)
    def prometheus() -> Response:
        """Counts and timings in Prometheus's text format."""
        return Response(generate_latest(metrics.registry), media_type="text/plain; version=0.0.4")

    for path, (name, kind) in _PAGE.items():
        app.get(path, include_in_schema=False)(_static(name, kind))
    return app


def _static(name: str, kind: str) -> Callable[[], Awaitable[Response]]:
    content = files("gallae.server").joinpath("page", name).read_bytes()

    async def send() -> Response:
        return Response(content, media_type=kind)

    return send
