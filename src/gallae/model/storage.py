"""The model file. docs/architecture.md describes it."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np

from gallae.classify.decision import Decision, FitBar, SetDecision
from gallae.evaluation.labels import PATH_SEPARATOR, Labels, LabelSets
from gallae.files.archive import Archive, read_archive, saved_array, write_archive
from gallae.files.atomic import PathLike
from gallae.model.classifier import Classifier, HeldOutAnswers
from gallae.model.familiarity import SLOTS, Familiarity
from gallae.model.held_out_sample import HeldOutSample
from gallae.model.scorers import Data, by_owner, load_scorer
from gallae.model.summary import TrainingSummary
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.reporter import warn
from gallae.text.masking import Masking

KIND = "model"
FORMAT = 3
_LARGE, _MOST_COPIES = 50_000, 40
# What format 2 added, as a file of format 1 would have it.
_ADDED_IN_2: dict[str, Any] = {"descriptions": [], "levels": [], "paths": [], "wording": {}}


def save(classifier: Classifier, path: PathLike) -> None:
    if any(map(callable, classifier.training.options["settings"].values())):
        raise GallaeValueError(
            Message(
                "This model holds your tokenizer function, and a model file never holds code. "
                "Tokenise the texts first and join the tokens with spaces, or pickle the model."
            )
        )
    write_archive(path, KIND, FORMAT, *to_data(classifier))


def read_model_archive(path: PathLike) -> Archive:
    return read_archive(path, KIND, FORMAT)


def to_data(classifier: Classifier) -> Data:
    arrays = {
        "bias": classifier.bias,
        "familiar": np.packbits(classifier.familiarity.known),
        "seen": classifier.seen,
    }
    decision, tables = classifier.decision.to_data()
    arrays |= tables
    if (held := classifier.held_out) is not None:
        # Most rows follow each other, so their steps take next to no room.
        steps = held._replace(rows=np.diff(held.rows, prepend=0))
        arrays |= {f"held_out/{name}": array for name, array in steps._asdict().items()}
    if classifier.sample is not None:
        arrays |= classifier.sample.arrays()
    scorers = []
    for number, scorer in enumerate(classifier.scorers):
        settings, own = scorer.to_data()
        scorers.append({"kind": scorer.kind} | settings)
        arrays |= {f"{number}/{name}": array for name, array in own.items()}
    labels = classifier.labels
    settings = {
        "labels": labels.names,
        "descriptions": list(labels.descriptions.items()),
        "levels": labels.levels,
        "paths": labels.paths,
        "scorers": scorers,
        "decision": decision,
        "familiar_from": classifier.familiarity.threshold,
        "mask": int(classifier.masking),
        "user_words": classifier.user_words,
        "about": classifier.training.to_json(),
        "wording": classifier.training.wording(),
    }
    if copies := _copies(arrays):
        settings["copies"] = copies
    return settings, {name: array for name, array in arrays.items() if name not in copies}


def _copies(arrays: dict[str, np.ndarray]) -> dict[str, str]:
    """The scorers' large arrays that equal an earlier one, as a shared table of vectors does."""
    copies: dict[str, str] = {}
    large = [name for name, array in arrays.items() if name[0].isdigit() and array.nbytes > _LARGE]
    for first, later in combinations(large, 2):
        a, b = arrays[first], arrays[later]
        if later not in copies and a.dtype == b.dtype and np.array_equal(a, b):
            copies[later] = first
    return dict(list(copies.items())[:_MOST_COPIES])


def from_data(archive: Archive) -> Classifier:
    with archive.checking():
        classifier = _rebuild(archive)
        describe(classifier)
        len(classifier.rules)
    if trained_with := classifier.training.kiwi:
        from gallae.text.kiwi import kiwi_version

        if trained_with != kiwi_version():
            warn(
                Message(
                    "{path} was trained with Kiwi {trained_with}, and {kiwi_version} is "
                    "installed. Its analyses may differ: evaluate the model, or train it again.",
                    path=archive.path,
                    trained_with=trained_with,
                    kiwi_version=kiwi_version(),
                )
            )
    return classifier


def _rebuild(archive: Archive) -> Classifier:
    settings = (_ADDED_IN_2 if archive.version < 2 else {}) | archive.settings
    names = list(settings["labels"])
    bias, known = archive.array("bias", np.float64, 1), archive.array("familiar", np.uint8, 1)
    if not names or len(set(names)) != len(names) or not settings["scorers"]:
        raise ValueError(Message("its labels or scorers are missing"))
    if len(bias) != len(names) or not np.isfinite(bias).all() or len(known) * 8 != SLOTS:
        raise ValueError(Message("its arrays don't match its labels"))
    decision = restore_decision(settings["decision"], archive.arrays, len(names))
    labels = _labels(settings, isinstance(decision, SetDecision))
    copies = {
        name: archive.arrays[first] for name, first in dict(settings.get("copies", {})).items()
    }
    if len(copies) > _MOST_COPIES:
        raise ValueError(Message("its arrays don't match its labels"))
    grouped = by_owner(archive.arrays | copies, len(settings["scorers"]))
    owned = zip(settings["scorers"], grouped, strict=True)
    user_words: tuple[Any, ...] = ()
    if settings["user_words"]:
        from gallae.text.user_words import check_user_words

        user_words = check_user_words(settings["user_words"], saved=True)
    return Classifier(
        labels,
        [load_scorer(scorer, arrays, len(labels)) for scorer, arrays in owned],
        bias,
        decision,
        Familiarity(np.unpackbits(known), float(settings["familiar_from"])),
        archive.array("seen", np.uint64, 1),
        Masking(int(settings["mask"])),
        user_words,
        TrainingSummary.from_json(settings["about"], settings["wording"]),
        _held_out(archive, labels) if "held_out/rows" in archive.arrays else None,
        HeldOutSample.restore(archive, labels),
    )


def restore_decision(saved: dict[str, Any], arrays: Mapping[str, Any], labels: int) -> Decision:
    def per_label(name: str) -> np.ndarray:
        values = np.array(saved[name], np.float64)
        if values.shape != (labels,) or not np.isfinite(values).all():
            raise ValueError(Message("the decision's {name} don't match the labels", name=name))
        return values

    def table(name: str, kind: Any) -> np.ndarray | None:
        return saved_array(arrays, name, kind, [labels] * 2, 0) if name in arrays else None

    bar = saved.get("fit_bar")
    decision = Decision(
        per_label("offsets"),
        None if saved["positive"] is None else range(labels).index(saved["positive"]),
        float(saved["threshold"]),
        float(saved["review_below"]),
        table("costs", np.float32),
        float(saved.get("min_confidence", 0)),
        None if bar is None else FitBar(float(bar[0]), float(bar[1])),
    )
    if saved["thresholds"] is None:
        return decision
    return SetDecision(
        **vars(decision),
        thresholds=per_label("thresholds"),
        at_least_one=bool(saved["at_least_one"]),
        exclusions=table("exclusions", "b"),
    )


def _labels(settings: dict[str, Any], several: bool) -> Labels:
    names, levels = list(settings["labels"]), tuple(map(str, settings["levels"]))
    paths = tuple(map(tuple, settings["paths"]))
    if list(map(PATH_SEPARATOR.join, paths)) != (names if levels else []) or not all(
        0 < len(path) <= len(levels) and not several for path in paths
    ):
        raise ValueError(Message("its levels don't match its labels"))
    return (LabelSets if several else Labels)(names, dict(settings["descriptions"]), levels, paths)


def _held_out(archive: Archive, labels: Labels) -> HeldOutAnswers:
    rows, folds = (archive.array(f"held_out/{name}", np.integer, 1) for name in ("rows", "folds"))
    truth, chosen = (archive.arrays[f"held_out/{name}"] for name in ("truth", "chosen"))
    confidence = archive.array("held_out/confidence", np.float16, 1)
    if {len(folds), len(confidence)} != {len(rows)} or not all(
        labels.is_encoding(each, len(rows)) for each in (truth, chosen)
    ):
        raise ValueError(Message("its arrays don't match its labels"))
    return HeldOutAnswers(np.cumsum(rows), folds, truth, chosen, confidence)


def describe(classifier: Classifier) -> dict[str, Any]:
    decision, training, labels = classifier.decision, classifier.training, classifier.labels
    forecast, thresholds = classifier.forecast, decision.label_thresholds.items()
    return {
        "labels": list(labels),
        "multi_label": labels.multilabel,
        "levels": list(labels.levels),
        "use": classifier.columns,
        "rules": training.rules,
        "rows": training.rows,
        "columns": training.columns,
        "options": training.options,
        "views": [scorer.describe() for scorer in classifier.scorers],
        "learners": training.learners,
        "thresholds": [{"label": labels[n], "threshold": value} for n, value in thresholds],
        "review_below": decision.review_below,
        "min_confidence": decision.min_confidence,
        "user_words": len(classifier.user_words),
        "gallae": training.gallae,
        "kiwi": training.kiwi,
        "split": training.split,
        "estimate": forecast.estimate and forecast.estimate._asdict(),
        "estimate_withheld": forecast.withheld,
        "automation": classifier.automation,
        "validation": training.validation,
        "test": training.test,
        "coders": training.coders,
        "llm": training.llm,
    }
