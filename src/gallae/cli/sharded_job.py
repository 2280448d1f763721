"""``gallae train`` with ``--stream`` or ``--cluster``."""

from gallae.cli.training_job import Job
from gallae.files.tables.documents import Documents
from gallae.jobs.streaming import train_sharded
from gallae.training.memory import Budget, check_test_file
from gallae.training.options import Options
from gallae.training.run import TrainingRun
from gallae.training.streaming.run import FileTraining


def train_in_shards(
    job: Job, options: Options, memory: int | None, cluster: str | None
) -> TrainingRun:
    def remember(text: list[str], label: list[str]) -> None:
        job.remember(Documents(text_columns=text, label_columns=label))

    if job.test is not None and memory is not None:
        check_test_file(job.test, Budget.of(memory, options).room // 2)
    files = FileTraining(job.data, job.reading, options, job.group, job.time, memory, remember)
    run, summary = train_sharded(files, cluster)
    job.skipped.update(summary.skipped)
    return run
