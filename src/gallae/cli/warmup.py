"""``gallae warmup``."""

from typing import Annotated

from typer import Argument, Option

from gallae.cli.app import new_app
from gallae.cli.console import note
from gallae.model.answers import warm
from gallae.model.encoder import EncoderScorer
from gallae.model.model import classifier_of, load
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message

app = new_app()


@app.command(help=Message("Compile the kernels ahead of time, as when building a container image."))
def warmup(
    model_file: Annotated[
        str | None,
        Argument(metavar="[MODEL]", help=Message("Compile only what this model predicts with.")),
    ] = None,
    download: Annotated[
        bool,
        Option("--download", help=Message("Also fetch the model's encoder from Hugging Face.")),
    ] = False,
) -> None:
    if model_file is not None:
        model = load(model_file)
        for scorer in classifier_of(model).scorers:
            if download and isinstance(scorer, EncoderScorer):
                scorer.reference.fetch()
        warm(model)
    elif download:
        raise GallaeValueError(
            Message("--download fetches the encoder of a MODEL. Name the model's file.")
        )
    else:
        from gallae.jobs.warming import warm_everything

        warm_everything()
    note(Message("The kernels are compiled."))
