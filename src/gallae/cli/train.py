"""``gallae train``."""

from gallae.cli import inputs
from gallae.cli import training_flags as flags
from gallae.cli.app import JsonFlag, Threads, new_app
from gallae.cli.console import asked_language
from gallae.cli.training_job import Job
from gallae.jobs.training import make_options
from gallae.model.model import load
from gallae.runtime.threads import limit_threads
from gallae.training.memory import check_dataset, check_files, parse_size
from gallae.training.options import parse_settings
from gallae.training.run import train_model

app = new_app()


@app.command()
def train(
    data: inputs.Data,
    output: flags.Output = None,
    text: inputs.Text = None,
    label: inputs.Label = None,
    test: flags.Test = None,
    report: flags.Report = None,
    no_examples: flags.NoExamples = False,
    effort: flags.Effort = None,
    method: flags.Method = None,
    settings: flags.Settings = None,
    encoder: flags.Encoder = None,
    like: flags.Like = None,
    validation: flags.Validation = None,
    folds: flags.Folds = None,
    group: flags.Group = None,
    time: flags.Time = None,
    positive: flags.Positive = None,
    min_precision: flags.MinPrecision = None,
    min_recall: flags.MinRecall = None,
    beta: flags.Beta = None,
    threshold: flags.Threshold = None,
    auto_accuracy: flags.AutoAccuracy = None,
    mask: flags.Mask = None,
    label_map: flags.LabelMap = None,
    label_separator: inputs.LabelSeparator = None,
    user_words: flags.UserWords = None,
    sheet: inputs.Sheet = None,
    encoding: inputs.Encoding = None,
    separator: inputs.Separator = None,
    stream: flags.Stream = False,
    memory: flags.Memory = None,
    cluster: flags.Cluster = None,
    seed: flags.TrainingSeed = None,
    threads: Threads = None,
    as_json: JsonFlag = False,
) -> None:
    """Train and validate a classifier on labelled texts."""
    earlier = None if like is None else load(like)
    options = make_options(
        earlier,
        effort=effort and effort.lower(),
        method=method and method.lower(),
        settings=parse_settings(settings or []),
        seed=seed,
        validation=validation and validation.lower(),
        folds=folds,
        positive=positive,
        min_precision=min_precision,
        min_recall=min_recall,
        beta=beta,
        threshold=threshold,
        auto_accuracy=auto_accuracy,
        mask=mask,
        label_map=label_map,
        user_words=user_words,
        encoder=encoder,
    )
    columns = earlier.info()["columns"] if earlier else {}
    reading = inputs.remembered(columns, label_separator)
    reading |= {
        "text": text,
        "label": label,
        "sheet": sheet,
        "encoding": encoding,
        "separator": separator,
    }
    group = group or columns.get("group")
    time = time or (None if validation or folds else columns.get("time"))
    job = Job(
        data, output, reading, group, time, test, report, asked_language.get(), not no_examples
    )
    job.check([label_map, user_words])
    limit = parse_size(memory)
    with limit_threads(threads):
        if stream or cluster is not None:
            from gallae.cli.sharded_job import train_in_shards

            job.conclude(train_in_shards(job, options, limit, cluster), as_json)
            return
        check_files(data, reading, options, limit)
        dataset = job.read(options)
        check_dataset(dataset, options, limit)
        run = train_model(dataset, options)
        job.conclude(run, as_json)
