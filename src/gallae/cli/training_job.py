"""What the commands that train share: reading the rows, and saving and reporting the result."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gallae.cli.console import note, say, say_json
from gallae.cli.inputs import file_rows, read_input, remembered
from gallae.cli.scores import say_scores, say_thresholds
from gallae.files.atomic import check_output
from gallae.files.tables.documents import Documents
from gallae.files.tables.reading import STDIN, expand_sources
from gallae.runtime.errors import GallaeValueError
from gallae.training.dataset import Dataset, Origin
from gallae.training.options import Options

if TYPE_CHECKING:
    from gallae.training.run import TrainingRun

# Below this many rows, an encoder's knowledge of the language outweighs what n-grams can learn.
_FEW_ROWS = 1000


@dataclass
class Job:
    """One run's files. ``reading`` holds the keywords of ``read_documents``."""

    data: list[str]
    output: str | None
    reading: dict[str, Any]
    group: str | None = None
    time: str | None = None
    test: str | None = None
    report: str | None = None
    lang: str | None = None
    examples: bool = True
    columns: dict[str, Any] = field(default_factory=dict)
    skipped: dict[str, int] = field(default_factory=dict)
    _test_rows: Documents | None = None

    @property
    def model_path(self) -> str:
        stem = re.sub(r"(\.\w{1,7})?(\.gz)?$", "", Path(self.data[0]).resolve().name, count=1)
        plain = stem and self.data[0] != STDIN and not re.search(r"[*?\[]", stem)
        return self.output or f"{stem if plain else 'model'}.gallae"

    def check(self, other_inputs: Iterable[str | None] = ()) -> None:
        """Refuse, before any long work, an output that is unwritable or is an input."""
        sources = expand_sources([*self.data, *filter(None, [self.test])])
        inputs = [*(path for path in sources if path != STDIN), *other_inputs]
        check_output(self.model_path, inputs)
        if self.report is not None:
            from gallae.report.page import check_language

            check_language(self.lang)
            check_output(self.report, inputs)
            if Path(self.report).resolve() == Path(self.model_path).resolve():
                raise GallaeValueError(f"{self.report} can't be both the model and the report.")

    def read(self, options: Options) -> Dataset:
        documents = read_input(self.data, **self.reading)
        self.remember(documents)
        group, time = (name and documents.column(name) for name in (self.group, self.time))
        try:
            dataset = Dataset.of(
                documents.texts,
                documents.labels,
                options,
                group or None,
                time or None,
                origin=Origin(self.columns, file_rows(documents)),
            )
        except GallaeValueError as error:
            raise GallaeValueError(f"{', '.join(self.data)}: {error}") from None
        note(f"Read {len(documents):,} rows with {len(dataset.labels):,} labels.")
        for reason, rows in dataset.skipped.items():
            self.skipped[reason] = len(rows)
            note(f"Skipped {len(rows):,} with {reason}: {_places(documents, rows)}.")
        return dataset

    def remember(self, documents: Documents) -> None:
        """Keep the columns that were chosen, and read the test rows from the same."""
        self.columns = {
            "text": documents.text_columns,
            "label": documents.label_columns,
            "label_separator": self.reading.get("label_separator"),
            "group": self.group,
            "time": self.time,
        }
        if self.test is not None:
            self._test_rows = read_input(self.test, **remembered(self.columns))

    def conclude(
        self,
        run: "TrainingRun",
        as_json: bool,
        trials: list[dict[str, Any]] | None = None,
        **more: Any,
    ) -> None:
        """Save the model, test it, write the report and print the result, with ``more``."""
        if rows := self._test_rows:
            run = run.tested_on(rows.texts, rows.labels, file_rows=file_rows(rows))
        tested = run.tested
        run.model.save(self.model_path)
        if self.report is not None:
            from gallae.report.page import write_report

            write_report(
                self.report,
                run.model,
                run=run,
                tested=tested,
                trials=trials,
                lang=self.lang,
                examples=self.examples,
            )
        info = run.model.info()
        if as_json:
            if tested is None:
                del info["test"]
            say_json(
                info
                | {"model": self.model_path, "report": self.report, "skipped": self.skipped}
                | ({} if trials is None else {"trials": trials})
                | more
            )
            return
        say_scores(f"\nValidated on {info['split']}", info["validation"])
        if tested is not None:
            say_scores(f"\nTested on {self.test}", tested.scores)
        say()
        say_thresholds(info)
        say(f"Saved the model to {self.model_path}.")
        if self.report is not None:
            say(f"Saved the report to {self.report}.")
        if info["rows"] < _FEW_ROWS and run.options.encoder is None and trials is None:
            _suggest_encoder(run.dataset)


def _places(documents: Documents, rows: list[int], most: int = 8) -> str:
    several = documents.files[0] != documents.files[-1]
    named = [
        f"{documents.files[r]} row {documents.rows[r]}" if several else f"row {documents.rows[r]}"
        for r in rows[:most]
    ]
    return ", ".join(named) + (f" and {len(rows) - most:,} more" if len(rows) > most else "")


def _suggest_encoder(dataset: Dataset) -> None:
    from gallae.training.recipe import Profile

    wide = Profile.of(dataset.batch.normalized(), len(dataset.labels)).wide > 0.1
    name = "paraphrase-multilingual-MiniLM-L12-v2" if wide else "all-MiniLM-L6-v2"
    note(f"With so few rows, an encoder usually helps: --encoder sentence-transformers/{name}")
