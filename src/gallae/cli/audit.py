"""``gallae audit``."""

from typing import Annotated

from typer import Option

from gallae.cli import inputs
from gallae.cli import training_flags as flags
from gallae.cli.app import JsonFlag, Threads, new_app
from gallae.cli.audit_summary import audit_json, say_audit
from gallae.cli.console import note, say, say_json
from gallae.cli.outputs import check_table
from gallae.evaluation.labels import rename
from gallae.files.tables.documents import ColumnRequest, gather_documents
from gallae.files.tables.table import ReadOptions
from gallae.files.tables.writing import write_table
from gallae.jobs.auditing import EFFORT
from gallae.jobs.training import make_options
from gallae.runtime.threads import limit_threads
from gallae.training.audit.findings import run_audit
from gallae.training.audit.sheet import make_sheet
from gallae.training.dataset import Dataset

app = new_app()


@app.command()
def audit(
    data: inputs.Data,
    output: Annotated[
        str | None,
        Option("-o", "--output", metavar="OUT", help="Write every row, ranked, to correct."),
    ] = None,
    text: inputs.Text = None,
    label: inputs.Label = None,
    effort: Annotated[
        str, Option("--effort", metavar="fast|normal|best", help="Of the model that doubts labels.")
    ] = EFFORT,
    encoder: flags.Encoder = None,
    folds: flags.Folds = None,
    group: flags.Group = None,
    label_map: flags.LabelMap = None,
    label_separator: inputs.LabelSeparator = None,
    sheet: inputs.Sheet = None,
    encoding: inputs.Encoding = None,
    separator: inputs.Separator = None,
    raw: inputs.Raw = False,
    seed: flags.TrainingSeed = None,
    threads: Threads = None,
    as_json: JsonFlag = False,
) -> None:
    """Find wrong labels, duplicates and other faults in training data."""
    options = make_options(
        effort=effort.lower(), folds=folds, label_map=label_map, encoder=encoder, seed=seed
    )
    check_table(output, data, [label_map], as_json)
    request = ColumnRequest.of(text, label, label_separator, labelled=True)
    documents = gather_documents(data, request, ReadOptions(sheet, encoding, separator))
    for line in documents.notes:
        note(line)
    groups = documents.column(group) if group else None
    with limit_threads(threads):
        dataset = Dataset.of(documents.texts, documents.labels, options, groups)
        found = run_audit(dataset, options)
    if output is not None:
        labels = rename(documents.labels, options.label_map)
        write_table(output, *make_sheet(documents, labels, found, label_separator), raw)
    if as_json:
        say_json(audit_json(found, documents) | {"sheet": output})
    elif output != "-":
        say(f"Audited {len(documents):,} rows with {len(dataset.labels):,} labels.")
        say_audit(found, documents)
        say(
            f"\nSaved the sheet to {output}. Correct its labels, blank one to drop its row, and "
            "train on it."
            if output
            else "\nAdd -o audit.xlsx for a sheet of all the rows, to correct and train on."
        )
