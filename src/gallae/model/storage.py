"""The model file. docs/model-format.md describes it."""

from typing import Any

import numpy as np

from gallae.classify.decision import Decision
from gallae.files.archive import Archive, read_archive, write_archive
from gallae.files.atomic import PathLike
from gallae.model.familiarity import SLOTS, Familiarity
from gallae.model.model import Classifier, Model
from gallae.model.scorers import by_owner, load_scorer
from gallae.runtime.reporter import warn
from gallae.runtime.version import __version__

KIND = "model"
FORMAT = 1


def save_parts(parts: Classifier, path: PathLike) -> None:
    arrays = {
        "bias": parts.bias,
        "familiar": np.packbits(parts.familiarity.known),
        "seen": parts.seen,
    }
    scorers = []
    for number, scorer in enumerate(parts.scorers):
        settings, own = scorer.to_data()
        scorers.append({"kind": scorer.kind} | settings)
        arrays |= {f"{number}/{name}": array for name, array in own.items()}
    settings = {
        "labels": parts.labels,
        "scorers": scorers,
        "decision": parts.decision.to_json(),
        "familiar_from": parts.familiarity.threshold,
        "mask": parts.mask,
        "user_words": parts.user_words,
        "about": {"gallae": __version__} | parts.about,
    }
    write_archive(path, KIND, FORMAT, settings, arrays)


def load(path: PathLike) -> Model:
    """Open a model that ``Model.save`` or ``gallae train`` wrote. No code in the file is run."""
    return from_archive(read_model_archive(path))


def read_model_archive(path: PathLike) -> Archive:
    return read_archive(path, KIND, FORMAT)


def from_archive(archive: Archive) -> Model:
    with archive.checking():
        parts = _rebuild(archive)
        describe(parts)
    if trained_with := parts.about.get("kiwi"):
        from gallae.text.kiwi import kiwi_version

        if trained_with != kiwi_version():
            warn(
                f"{archive.path} was trained with Kiwi {trained_with}, and {kiwi_version()} is "
                "installed. Its analyses may differ: evaluate the model, or train it again."
            )
    return Model(parts)


def _rebuild(archive: Archive) -> Classifier:
    settings = archive.settings
    labels = list(settings["labels"])
    bias, known = archive.array("bias", np.float64, 1), archive.array("familiar", np.uint8, 1)
    if not labels or len(set(labels)) != len(labels) or not settings["scorers"]:
        raise ValueError("its labels or scorers are missing")
    if len(bias) != len(labels) or not np.isfinite(bias).all() or len(known) * 8 != SLOTS:
        raise ValueError("its arrays don't match its labels")
    owned = zip(
        settings["scorers"], by_owner(archive.arrays, len(settings["scorers"])), strict=True
    )
    user_words: tuple[Any, ...] = ()
    if settings["user_words"]:
        from gallae.text.user_words import check_user_words

        user_words = check_user_words(settings["user_words"])
    return Classifier(
        labels,
        [load_scorer(scorer, arrays, len(labels)) for scorer, arrays in owned],
        bias,
        Decision.from_json(settings["decision"], len(labels)),
        Familiarity(np.unpackbits(known), float(settings["familiar_from"])),
        archive.array("seen", np.uint64, 1),
        bool(settings["mask"]),
        user_words,
        dict(settings["about"]),
    )


def describe(parts: Classifier) -> dict[str, Any]:
    decision, about = parts.decision, parts.about
    thresholds = []
    if decision.thresholds is not None:
        thresholds = list(zip(parts.labels, decision.thresholds.tolist(), strict=True))
    elif decision.positive is not None:
        thresholds = [(parts.labels[decision.positive], decision.threshold)]
    return {
        "labels": list(parts.labels),
        "multi_label": decision.multilabel,
        "rows": about["rows"],
        "columns": about["columns"],
        "options": about["options"],
        "views": [scorer.describe() for scorer in parts.scorers],
        "learners": about["learners"],
        "thresholds": [{"label": label, "threshold": value} for label, value in thresholds],
        "review_below": decision.review_below,
        "user_words": len(parts.user_words),
        "gallae": about.get("gallae", __version__),
        "kiwi": about["kiwi"],
        "split": about["split"],
        "validation": about["validation"],
        "test": about.get("test"),
    }
