"""``gallae vectorize``."""

from typing import TYPE_CHECKING, Any

from gallae.cli import inputs
from gallae.cli.app import new_app, with_flags
from gallae.cli.console import note, say, say_json, say_table
from gallae.cli.steps import say_weighting, say_weights
from gallae.cli.vector_flags import VECTORS, vector_job
from gallae.runtime.messages import Message, joined

if TYPE_CHECKING:
    from gallae.jobs.vectorizing import Vectorized

app = new_app()

_SHOWN_DOCUMENTS, _SHOWN_TERMS = 10, 40
# More terms than this don't fit across a terminal, so they go down it.
_TERMS_ACROSS = 12
_SHOWING = {
    "transpose": inputs.switch(
        "--transpose", Message("Give each term a row, and each document a column.")
    ),
    "explain": inputs.switch("--explain", Message("Print each term's tf, df, idf and weight.")),
}


@app.command(
    help=Message(
        "Print or write the document-term matrix of texts. By default its terms are words and "
        "word pairs, weighted ltc."
    )
)
@with_flags(
    inputs.output(Message(".npz, .mtx, .csv, .tsv or .xlsx. Default: print the matrix's corner.")),
    _SHOWING,
    VECTORS,
    inputs.TEXTS,
    inputs.RAW,
    inputs.RUNNING,
)
def vectorize(data: inputs.Data, **flags: Any) -> None:
    from gallae.files.formats.matrices import terms_path
    from gallae.jobs.vectorizing import run_vectorizing

    transpose, explain = map(flags.pop, _SHOWING)
    job, as_json, settings = vector_job(data, flags)
    found = run_vectorizing(job, settings, transpose)
    (documents, terms), beside = found.matrix.shape, job.output and terms_path(job.output)
    shown = range(min(documents, _SHOWN_DOCUMENTS))
    if as_json:
        result = {"documents": documents, "terms": terms, "nonzero": found.matrix.nnz}
        result |= {"transposed": transpose, "output": job.output, "terms_file": beside}
        say_json(
            result | ({"steps": list(map(found.steps, shown))} if explain or not job.output else {})
        )
        return
    if job.output == "-":
        return
    if explain:
        _say_steps(found, shown)
    elif job.output is None:
        _say_corner(found, shown, transpose or terms > _TERMS_ACROSS)
    if job.output is not None:
        _say_saved(documents, terms, transpose, job.output, beside)
    elif documents > len(shown) or (terms > _SHOWN_TERMS and not explain):
        note(
            Message(
                "This is only a part of {documents:,} documents by {terms:,} terms. -o FILE "
                "writes them all.",
                documents=documents,
                terms=terms,
            )
        )


def _name(found: "Vectorized", row: int) -> str:
    number = Message("row {row}", row=found.places["row"][row])
    return joined([found.places["file"][row], number]) if "file" in found.places else number


def _say_corner(found: "Vectorized", shown: range, terms_down: bool) -> None:
    """The first documents, with the terms that the most of them have."""
    corner, terms = found.matrix[: len(shown)], list(found.space.columns)
    columns = sorted((-corner.getnnz(axis=0)).argsort(kind="stable")[:_SHOWN_TERMS].tolist())
    values = corner[:, columns].toarray()
    values = values.astype(int) if (values % 1 == 0).all() else values
    across, down = [terms[column] for column in columns], [_name(found, row) for row in shown]
    if terms_down:
        across, down, values = down, across, values.T
    say_table(["", *across], ([x, *row] for x, row in zip(down, values.tolist(), strict=True)))


def _say_steps(found: "Vectorized", shown: range) -> None:
    say_weighting(found.space.weighting.scheme.name, found.matrix.shape[0])
    for row in shown:
        say()
        say_weights(_name(found, row), found.steps(row))


def _say_saved(documents: int, terms: int, transposed: bool, path: str, beside: str | None) -> None:
    axes = [
        Message("{size:,} {size:document|documents}", size=documents),
        Message("{size:,} {size:term|terms}", size=terms),
    ]
    down, across = reversed(axes) if transposed else axes
    shape = Message("{down} by {across}", down=down, across=across)
    if beside is None:
        say(Message("Saved {shape} to {path}.", shape=shape, path=path))
    else:
        saved = {"shape": shape, "path": path, "beside": beside}
        say(Message("Saved {shape} to {path}, and the terms to {beside}.", **saved))
