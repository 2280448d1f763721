"""One server process, from its socket to its shutdown."""

import uvicorn
from fastapi import FastAPI

from gallae.files.atomic import PathLike
from gallae.server.access import listen
from gallae.server.app import make_app
from gallae.server.limits import Limits
from gallae.server.metrics import Metrics
from gallae.server.watching import WatchedModel, log

# Beyond this, Uvicorn answers 503. With the limit on a body, it bounds the memory.
MOST_CONNECTIONS = 1000


def make_server(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_level="warning",
        # A URL can hold a user's text.
        access_log=False,
        server_header=False,
        ws="none",
        limit_concurrency=MOST_CONNECTIONS,
        # Longer than load balancers wait, or they would reuse a connection as it closes.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=30,
    )
    return uvicorn.Server(config)


def serve(path: PathLike, host: str, port: int, no_auth: bool, limits: Limits) -> None:
    """The port opens first, so that a clash is reported early. Callers wait for the warm-up."""
    listener, access = listen(host, port, no_auth)
    with listener:
        metrics = Metrics()
        watched = WatchedModel(path, metrics)
        server = make_server(make_app(watched, metrics, access, limits))
        address, port = listener.getsockname()[:2]
        url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        token = " with a token" if access.token else ""
        log.info("Serving model %s at %s/%s", watched.current.fingerprint, url, token)
        with watched.watching():
            server.run([listener])
