"""``gallae vectorize``."""

from typing import Annotated

from typer import Option

from gallae.cli import inputs
from gallae.cli import vector_flags as flags
from gallae.cli.app import JsonFlag, Threads, new_app
from gallae.cli.console import say, say_json
from gallae.cli.outputs import check_target
from gallae.cli.training_flags import UserWords
from gallae.files.formats.matrices import terms_path, write_matrix
from gallae.files.tables.documents import place_columns
from gallae.files.tables.table import counted
from gallae.runtime.threads import limit_threads

app = new_app()


@app.command()
def vectorize(
    data: inputs.Data,
    output: Annotated[
        str, Option("-o", "--output", metavar="OUT", help=".npz, .mtx, .csv, .tsv or .xlsx.")
    ],
    text: inputs.Text = None,
    analyzer: flags.Analyzer = None,
    ngram_range: flags.NgramRange = None,
    weighting: flags.Weighting = None,
    min_df: flags.MinDf = None,
    max_features: flags.MaxFeatures = None,
    stop_words: flags.StopWords = None,
    pos: flags.Pos = None,
    user_words: UserWords = None,
    assignments: flags.Settings = None,
    transpose: Annotated[
        bool, Option("--transpose", help="Give each term a row, and each document a column.")
    ] = False,
    sheet: inputs.Sheet = None,
    encoding: inputs.Encoding = None,
    separator: inputs.Separator = None,
    raw: inputs.Raw = False,
    threads: Threads = None,
    as_json: JsonFlag = False,
) -> None:
    """Write the document-term matrix of texts. By default: words and word pairs, weighted ltc."""
    from gallae.jobs.keywords import make_vectorizer

    settings, files = flags.read_settings(
        assignments,
        analyzer=analyzer,
        ngram_range=ngram_range,
        weighting=weighting,
        min_df=min_df,
        max_features=max_features,
        stop_words=stop_words,
        pos=pos,
        user_words=user_words,
    )
    vectorizer, beside = make_vectorizer(settings), terms_path(output)
    for target in (output, beside):
        check_target(target, data, files, as_json)
    documents = inputs.read_input(
        data, text, labelled=False, sheet=sheet, encoding=encoding, separator=separator
    )
    with limit_threads(threads):
        matrix = vectorizer.fit_transform(documents.texts)
    terms = vectorizer.get_feature_names_out().tolist()
    write_matrix(output, matrix, terms, place_columns(documents), transpose=transpose, raw=raw)
    if as_json:
        sizes = {"documents": len(documents), "terms": len(terms), "nonzero": matrix.nnz}
        say_json(sizes | {"transposed": transpose, "output": output, "terms_file": beside})
    elif output != "-":
        axes = [counted(len(documents), "document"), counted(len(terms), "term")]
        shape = " by ".join(reversed(axes) if transpose else axes)
        say(f"Saved {shape} to {output}" + (f", and the terms to {beside}." if beside else "."))
