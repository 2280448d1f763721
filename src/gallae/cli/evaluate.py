"""``gallae evaluate``."""

from gallae.cli import inputs
from gallae.cli import training_flags as flags
from gallae.cli.app import JsonFlag, Threads, new_app
from gallae.cli.console import asked_language, say, say_json
from gallae.cli.scores import say_scores
from gallae.files.atomic import check_output
from gallae.files.tables.reading import STDIN, expand_sources
from gallae.model.model import classifier_of, load
from gallae.model.scoring import score_rows
from gallae.runtime.threads import limit_threads

app = new_app()


@app.command()
def evaluate(
    model_file: flags.ModelFile,
    data: inputs.Data,
    text: inputs.Text = None,
    label: inputs.Label = None,
    report: flags.Report = None,
    no_examples: flags.NoExamples = False,
    beta: flags.Beta = None,
    label_separator: inputs.LabelSeparator = None,
    sheet: inputs.Sheet = None,
    encoding: inputs.Encoding = None,
    separator: inputs.Separator = None,
    threads: Threads = None,
    as_json: JsonFlag = False,
) -> None:
    """Score a model on labelled texts."""
    lang = asked_language.get()
    if report is not None:
        from gallae.report.page import check_language, write_report

        check_language(lang)
        check_output(report, [model_file, *(x for x in expand_sources(data) if x != STDIN)])
    model = load(model_file)
    about = classifier_of(model).about
    own = inputs.remembered(about["columns"], label_separator)
    rows = inputs.read_input(
        data, text, label, sheet=sheet, encoding=encoding, separator=separator, **own
    )
    beta = (about["options"]["beta"] or 1.0) if beta is None else beta
    with limit_threads(threads):
        tested = score_rows(
            classifier_of(model),
            rows.texts,
            rows.labels,
            beta=beta,
            file_rows=inputs.file_rows(rows),
        )
        if report is not None:
            write_report(report, model, tested=tested, lang=lang, examples=not no_examples)
    if as_json:
        say_json(tested.scores)
        return
    say_scores(f"Scores on {', '.join(data)}", tested.scores, details=True)
    if report is not None:
        say(f"\nSaved the report to {report}.")
