"""``gallae serve``."""

import logging
from typing import Annotated

from typer import Option

from gallae.cli.app import Threads, new_app
from gallae.cli.console import note
from gallae.cli.inputs import ModelFile
from gallae.model.batch import LONGEST_TEXT
from gallae.runtime.extras import require_extra
from gallae.runtime.messages import Message
from gallae.runtime.threads import limit_threads, thread_count
from gallae.server.access import RequestLimits, ServerSettings, listen

app = new_app()
_USUAL = RequestLimits()


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(self.format(record))


@app.command(help=Message("Serve a model over HTTP. Replace its file to change the model."))
def serve(
    model_file: ModelFile,
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help=Message("0 picks a free one."))
    ] = 8000,
    host: Annotated[
        str, Option(metavar="ADDRESS", help=Message("Beyond loopback, set GALLAE_TOKEN too."))
    ] = "127.0.0.1",
    no_auth: Annotated[
        bool, Option("--no-auth", help=Message("Serve beyond loopback without a token."))
    ] = False,
    max_body: Annotated[
        int, Option(min=1, metavar="N", help=Message("Bytes in a request."))
    ] = _USUAL.body_bytes,
    max_batch: Annotated[
        int, Option(min=1, metavar="N", help=Message("Texts in a request."))
    ] = _USUAL.batch_texts,
    max_text: Annotated[
        int, Option(min=1, max=LONGEST_TEXT, metavar="N", help=Message("Characters in a text."))
    ] = _USUAL.text_characters,
    min_confidence: Annotated[
        float | None,
        Option(
            min=0,
            max=1,
            metavar="P",
            help=Message("Mark for review any row under this confidence."),
        ),
    ] = None,
    workers: Annotated[
        int,
        Option(min=1, max=60, metavar="N", help=Message("Processes that answer requests.")),
    ] = 1,
    threads: Threads = None,
) -> None:
    require_extra("serve", "gallae serve", "prometheus_client")
    from gallae.server import serving
    from gallae.server.transport import log

    handler = _Notes()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
    limits = RequestLimits(max_body, max_batch, max_text)
    threads = threads or max(thread_count() // workers, 1)
    # The port opens before the model loads, so that a clash is reported early.
    listener, access = listen(host, port, no_auth)
    with listener, limit_threads(threads):
        settings = ServerSettings(access, limits, min_confidence, workers, threads)
        serving.serve(model_file, listener, settings)
