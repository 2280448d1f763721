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

        warm_everything(_warm_estimators)
    note(Message("The kernels are compiled."))


def _warm_estimators(texts: list[str], labels: list[str]) -> None:
    import numpy as np
    from scipy import sparse

    import gallae
    from gallae.classify.logistic import fit_logistic
    from gallae.classify.neighbors import METRICS

    weighted = gallae.Vectorizer().fit(texts).transform(texts)
    for dtype in (np.float32, np.float64):
        matrix = gallae.TermWeighting("ltc").fit_transform(weighted.astype(dtype))
        for classifier in (gallae.KNN(), gallae.NaiveBayes(), gallae.LinearClassifier()):
            classifier.fit(matrix, labels).predict(matrix)
        for metric in METRICS:
            gallae.KNN(metric=metric).fit(matrix.toarray(), labels).predict(matrix.toarray())
    # Logistic regression keeps its kernel for large problems.
    fit_logistic(sparse.eye(20_000, format="csr"), np.arange(20_000) % 8, 8, tolerance=1)
