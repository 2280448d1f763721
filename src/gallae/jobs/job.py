"""``Job``: what any front door asks of a verb, with its options and outputs checked once."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeGuard

from gallae.files.atomic import PathLike
from gallae.files.formats.frames import NamedFrame, is_frame
from gallae.files.tables.class_list import read_codes
from gallae.files.tables.reading import STDIN, expand_sources
from gallae.jobs.rows import naming_file, say_what_was_read, sheet_of
from gallae.llm.service import LanguageModel
from gallae.model.model import Model, classifier_of, load
from gallae.runtime.errors import GallaeTypeError, GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.reporter import collecting_notes, progress_to
from gallae.runtime.threads import limit_threads
from gallae.sheets.columns import ColumnRoles, LabelNeed, TableReading
from gallae.sheets.dates import check_order, read_dates, zone_named
from gallae.sheets.sheet import Sheet
from gallae.training.options import Options

if TYPE_CHECKING:
    from gallae.training.dataset import Dataset

#: The options that may be given as a file, with the function that reads each.
_FILE_READERS = {
    "label_map": "files.tables.label_map:read_label_map",
    "classes": "files.tables.class_list:read_classes",
    "rules": "files.tables.rule_list:read_rules",
    "costs": "files.tables.rule_list:read_costs",
    "user_words": "text.user_words:read_user_words",
}
#: scikit-learn's names for options that have another here.
_SYNONYMS = {"groups": "group", "random_state": "seed", "sample_weight": "weights"}
_CHOICES = ("effort", "method", "validation")
#: What has a value for each text and, beside a table, may name one of its columns instead.
_ROW_VALUES = {"group": "group", "time": "time", "weights": "weight"}
_NOT_FLAGS = {"data", "reading", "options", "given", "inputs"}
_NOT_FLAGS |= {"models", "remembered", "classes", "codebook", "every_file"}


@dataclass(frozen=True, eq=False)
class Job:
    """``data``, ``test`` and ``unlabelled`` are each paths, a frame or a ``Sheet``.

    ``given`` holds values for each row that came beside those, ``inputs`` the other files that the
    job reads, and ``models`` those that it follows. The rest are the flags of the same names.
    """

    data: Any
    reading: TableReading = field(default_factory=TableReading)
    options: Options = field(default_factory=Options)
    given: Mapping[str, Any] = field(default_factory=dict)
    inputs: tuple[PathLike, ...] = ()
    models: tuple[Model, ...] = ()
    test: Any = None
    unlabelled: Any = None
    output: PathLike | None = None
    raw: bool = False
    overwrite: bool = False
    date_order: str | None = None
    timezone: str | None = None
    report: PathLike | None = None
    held_out: PathLike | None = None
    lang: str | None = None
    examples: bool = True
    stream: bool = False
    cluster: str | None = None
    memory: str | int | None = None
    threads: int | None = None
    progress: Callable[[str], object] | None = None
    llm: LanguageModel | None = None

    @classmethod
    def of(cls, data: Any, /, **given: Any) -> "Job":
        """Make a job from keywords that are named as the flags are.

        None leaves a flag unset. A keyword that names no flag is a setting, as under ``--set``.
        """
        given = _named_plainly(given)
        like = given.pop("like", None)
        own = _take(given, _flags(cls))
        # A verb that takes --llm has already turned it into a LanguageModel, so other verbs refuse
        # it.
        if not isinstance(own.get("llm"), LanguageModel | None):
            raise GallaeTypeError(Message("There is no option {name!r}.", name="llm"))
        check_order(own.get("date_order"))
        zone_named(own.get("timezone"))
        lists = isinstance(data, Sheet) and not data.parts
        beside = _take(given, ("labels", "levels"))
        if "columns" in given:
            beside["used"] = given.pop("columns")
        for name, flag in _ROW_VALUES.items():
            if isinstance(given.get(name), str) and not lists:
                given[flag] = given.pop(name)
            else:
                beside |= _take(given, [name])
        reading = TableReading(**_take(given, _flags(TableReading)))
        if _is_path(given.get("classes")):
            with collecting_notes(warnings=True):
                reading = replace(reading, codebook=tuple(read_codes(given["classes"]).items()))
        if lists:
            _refuse_column_names(reading)
        inputs = tuple(x for name, x in given.items() if name in _FILE_READERS and _is_path(x))
        earlier = None if like is None else opened(like)
        job = cls(data, reading, make_options(earlier, **given), beside, inputs, **own)
        if earlier is None:
            return job
        # A way of validating that was asked for takes the place of the model's order in time.
        parts = ["group", "weight", *["time"] * given.keys().isdisjoint(("validation", "folds"))]
        return job.following(earlier, parts=parts)

    @classmethod
    def of_texts(cls, texts: Any, labels: Any = None, **given: Any) -> "Job":
        """From the library's arguments: lists of texts and labels, or a table in their place."""
        if isinstance(labels, str) and is_table(texts):
            given["label"], labels = labels, None
        if (
            isinstance(test := given.get("test"), tuple | list)
            and len(test) == 2
            and not is_table(test)
        ):
            given["test"] = Sheet(*test)
        elif test is not None and not is_table(test):
            raise GallaeValueError(Message("test must be a pair: (texts, labels)."))
        if (more := given.get("unlabelled")) is not None and not is_table(more):
            given["unlabelled"] = Sheet(more)
        wide = is_frame(texts) and len(texts.columns) > 1
        if is_table(texts) and (labels is None or wide):
            return cls.of(texts, labels=labels, **given)
        return cls.of(Sheet(texts, labels), **given)

    def following(self, *models: Model | PathLike, parts: Iterable[str] = ()) -> "Job":
        """Read the columns that the models were trained on, and those of the other ``parts``."""
        floor = self.options.min_confidence
        found = tuple(Model(classifier_of(opened(x)).with_min_confidence(floor)) for x in models)
        names = [classifier_of(model).training.columns for model in found]
        remembered = {part: x for own in names for part, x in own.items() if x}
        unset: Any = {x: remembered.get(x) for x in parts if getattr(self.reading, x) is None}
        reading = replace(self.reading, remembered=remembered, **unset)
        inputs = (*self.inputs, *filter(_is_path, models))
        return replace(self, reading=reading, inputs=inputs, models=found)

    def without_settings(self) -> "Job":
        """For a verb that has no method to set, a keyword that nothing took is a mistake."""
        for name in self.options.settings:
            raise GallaeTypeError(Message("There is no option {name!r}.", name=name))
        return self

    def check_one_table(self, verb: str) -> None:
        if not isinstance(self.data, Sheet) and (count := len(expand_sources(self.data))) > 1:
            raise GallaeValueError(
                Message(
                    "{verb} writes one table back, but got {count:,}. Give them one at a time, or "
                    "put their rows in one table.",
                    verb=verb,
                    count=count,
                )
            )

    @contextmanager
    def running(self) -> Iterator[None]:
        with limit_threads(self.threads), progress_to(self.progress):
            yield

    def read(
        self, need: LabelNeed, *, to_write_back: bool = False, to_train: bool = False
    ) -> Sheet:
        """The job's rows. Reading ``to_train`` stops once they are too many for the memory."""
        if need == LabelNeed.REQUIRED and self.options.classes:
            need = LabelNeed.IN_PROGRESS
        if "labels" in self.given or "levels" in self.given:
            need = LabelNeed.NONE
        reading = replace(self.reading, classes=tuple(str(x) for x, _ in self.options.classes))
        watch = None
        if to_train and self.paths:
            from gallae.training.memory import memory_guard, parse_size

            watch = memory_guard(self.paths, self.options, parse_size(self.memory))
        return sheet_of(
            self.data, reading, need, self.given, to_write_back=to_write_back, watch=watch
        )

    def read_beside(self, data: Any, roles: ColumnRoles, need: LabelNeed) -> Sheet:
        """Read more rows, such as those of ``--test``, as the rows with these ``roles`` were read.

        The file may be of another make, so where the flags don't fit it, it is read without them.
        """
        same = replace(self.reading, group=None, time=None, weight=None)
        same = replace(same, remembered=roles.remembered())
        if need == LabelNeed.NONE:
            same = replace(same, use=None, remembered={"text": roles.text})
        try:
            return sheet_of(data, same, need)
        except GallaeValueError as error:
            bare = TableReading(remembered=same.remembered)
            if bare == same or (isinstance(data, str) and data == STDIN):
                raise
            try:
                return sheet_of(data, bare, need)
            except GallaeValueError:
                raise error from None

    def dataset(self, sheet: Sheet, quietly: bool = False) -> "Dataset":
        """The rows to train on, if they fit in memory.

        Rows that teach nothing are named, unless a verb that accounts for them asks ``quietly``.
        """
        from gallae.training.dataset import Dataset, Origin
        from gallae.training.memory import check_dataset, parse_size

        more = Sheet([])
        if self.unlabelled is not None:
            more = self.read_beside(self.unlabelled, sheet.roles, LabelNeed.NONE)
        with naming_file(sheet):
            dataset = Dataset.of(
                sheet.texts,
                None if sheet.levels else sheet.labels,
                self.options,
                sheet.group,
                self._times(sheet),
                columns=sheet.used,
                levels=sheet.levels,
                weights=sheet.weights,
                unlabelled=more.texts,
                origin=Origin(sheet.roles.remembered(), sheet.file_rows),
                record=sheet.record,
            )
        if not quietly:
            say_what_was_read(dataset, sheet, bool(self.options.classes))
        check_dataset(dataset, self.options, parse_size(self.memory))
        return dataset

    def _times(self, sheet: Sheet) -> Any:
        """The rows' times, as numbers in order if a flag says how to read them."""
        if sheet.time is None or not (self.date_order or self.timezone):
            return sheet.time
        how = {"order": self.date_order, "timezone": self.timezone}
        return read_dates(sheet.time, **how, rows=sheet.file_rows, sorting=True).instants

    @property
    def paths(self) -> list[str]:
        """The files and folders of ``data``."""
        return _paths(self.data)

    @property
    def sources(self) -> list[PathLike]:
        """Every file and folder that the job reads."""
        return [*self.paths, *_paths(self.test), *_paths(self.unlabelled), *self.inputs]

    @property
    def name(self) -> str | None:
        """The first file's name without its ending, if an output can be named after it."""
        first = self.data[0] if isinstance(self.data, list | tuple) else self.data
        if not _is_path(first) or first == STDIN:
            return None
        stem = re.sub(r"(\.\w{1,7})?(\.gz)?$", "", Path(first).resolve().name, count=1)
        return stem if stem and not re.search(r"[*?\[]", stem) else None


def opened(model: Model | PathLike) -> Model:
    return model if isinstance(model, Model) else load(model)


def make_options(like: Model | None = None, **given: Any) -> Options:
    """The defaults, or the options of the model ``like``, with those given in their place."""
    for name, value in given.items():
        if name in _FILE_READERS and _is_path(value):
            module, function = _FILE_READERS[name].split(":")
            given[name] = getattr(import_module(f"gallae.{module}"), function)(value)
        elif name in _CHOICES and isinstance(value, str):
            given[name] = value.lower()
        elif name == "encoder" and _is_path(value):
            given[name] = os.fspath(value)
    given["settings"] = given.pop("set", None)
    if like is None:
        return Options().updated(**given)
    own = classifier_of(like)
    return Options.from_json(own.training.options, own.user_words).updated(**given)


def _named_plainly(given: Mapping[str, Any]) -> dict[str, Any]:
    plain = {name: value for name, value in given.items() if value is not None}
    for synonym, name in _SYNONYMS.items():
        if synonym in plain and name in plain:
            raise GallaeTypeError(
                Message("{one} and {other} mean the same. Give one.", one=name, other=synonym)
            )
        if synonym in plain:
            plain[name] = plain.pop(synonym)
    return plain


def _flags(kind: Any) -> list[str]:
    return [each.name for each in fields(kind) if each.name not in _NOT_FLAGS]


def _take(given: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: given.pop(name) for name in names if name in given}


def _refuse_column_names(reading: TableReading) -> None:
    if named := [
        x for x in ("text", "label", "level", "use", "weight", "coder") if getattr(reading, x)
    ]:
        raise GallaeTypeError(
            Message(
                "{name} names a column, but the texts are a list. Pass a file or a data frame, or "
                "give the values themselves as columns, levels or weights.",
                name=named[0],
            )
        )


def _is_path(value: Any) -> TypeGuard[PathLike]:
    return isinstance(value, str | os.PathLike)


def is_table(data: Any) -> bool:
    """Whether this names or is a table. A list of strings is always a list of texts."""
    if isinstance(data, list | tuple):
        return bool(data) and all(isinstance(each, os.PathLike) for each in data)
    return isinstance(data, str | os.PathLike | Sheet) or is_frame(data)


def _paths(data: Any) -> list[str]:
    if data is None or isinstance(data, Sheet):
        return []
    return [x for x in expand_sources(data) if x != STDIN and not isinstance(x, NamedFrame)]
