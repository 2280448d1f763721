"""``gallae keywords``."""

from typing import Annotated, Any

from typer import Option

from gallae.cli import inputs
from gallae.cli import vector_flags as flags
from gallae.cli.app import JsonFlag, Threads, new_app
from gallae.cli.console import say, say_json, say_table
from gallae.cli.outputs import check_table
from gallae.cli.training_flags import UserWords
from gallae.files.tables.documents import place_columns
from gallae.files.tables.writing import write_table
from gallae.runtime.threads import limit_threads

app = new_app()


@app.command()
def keywords(
    data: inputs.Data,
    by: Annotated[
        str | None, Option("--by", metavar="COL", help="List terms for each value of this column.")
    ] = None,
    top: Annotated[int, Option("--top", metavar="N", min=1, help="Terms in each list.")] = 10,
    output: Annotated[
        str | None, Option("-o", "--output", metavar="OUT", help="Write a table, one term a row.")
    ] = None,
    text: inputs.Text = None,
    analyzer: flags.Analyzer = None,
    ngram_range: flags.NgramRange = None,
    weighting: flags.Weighting = None,
    min_df: flags.MinDf = None,
    stop_words: flags.StopWords = None,
    pos: flags.Pos = None,
    user_words: UserWords = None,
    assignments: flags.Settings = None,
    sheet: inputs.Sheet = None,
    encoding: inputs.Encoding = None,
    separator: inputs.Separator = None,
    raw: inputs.Raw = False,
    threads: Threads = None,
    as_json: JsonFlag = False,
) -> None:
    """List the top terms of each document or group. In Korean they are nouns."""
    from gallae.jobs import keywords as finder

    settings, files = flags.read_settings(
        assignments,
        analyzer=analyzer,
        ngram_range=ngram_range,
        weighting=weighting,
        min_df=min_df,
        stop_words=stop_words,
        pos=pos,
        user_words=user_words,
    )
    finder.make_vectorizer(settings)  # a misspelt name is refused before the reading
    check_table(output, data, files, as_json)
    documents = inputs.read_input(
        data, text, labelled=False, sheet=sheet, encoding=encoding, separator=separator
    )
    groups = None if by is None else documents.column(by)
    with limit_threads(threads):
        found = finder.keywords(documents.texts, groups, top=top, **settings)
    names: dict[str, list[Any]] = place_columns(documents) if by is None else {"group": [*found]}
    keys = zip(*names.values(), strict=True)
    lists = list(zip(keys, found if by is None else found.values(), strict=True))
    if output is not None:
        # A document without terms keeps one row.
        rows = (
            [*key, *cells]
            for key, terms in lists
            for cells in [(rank, *term) for rank, term in enumerate(terms, 1)] or [(None,) * 3]
        )
        write_table(output, [*names, "rank", "term", "weight"], rows, raw)
    if as_json:
        say_json(
            [
                dict(zip(names, key, strict=True)) | {"keywords": [x._asdict() for x in terms]}
                for key, terms in lists
            ]
        )
    elif output is None:
        shown = ([*map(_name, key), ", ".join(x.term for x in terms)] for key, terms in lists)
        say_table([*([by] if by else names), "keywords"], shown)
    elif output != "-":
        say(f"Saved the keywords to {output}.")


def _name(value: Any) -> Any:
    return "(blank)" if value is None else value
