"""Two models' answers on the same rows, in labels that mean the same for both."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from gallae.evaluation.bootstrap import paired_bootstrap
from gallae.evaluation.labels import Labels, as_labels
from gallae.model.classifier import Classifier
from gallae.model.familiarity import text_hashes
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import listed
from gallae.runtime.reporter import warn
from gallae.text.packing import as_texts

# In the order in which changed rows are listed.
CHANGES = ("broken", "fixed", "still wrong", "unlabelled")


def compare_parts(
    old: Classifier,
    new: Classifier,
    texts: Iterable[str],
    labels: Iterable[Any],
    label_map: Iterable[Any] = (),
    seed: int = 0,
) -> dict[str, Any]:
    texts = as_texts(texts)
    truths, several = as_labels(labels, len(texts))
    rows = [row for row, label in enumerate(truths) if label is not None]
    if not rows:
        raise GallaeValueError("No row has a label, so there is nothing to compare. Add labels.")
    if len(rows) < len(texts):
        warn(f"{len(texts) - len(rows):,} of {len(texts):,} rows have no label, and aren't scored.")
    several = several or old.decision.multilabel or new.decision.multilabel
    common = _CommonLabels(old, new, label_map)
    (before, seen_old), (after, seen_new) = (_answers(parts, texts) for parts in (old, new))
    truths, before, after = (common.name_rows(each, several) for each in (truths, before, after))

    known = {"old": common.of_model(old), "new": common.of_model(new)}
    scored = [each[row] for each in (truths, before, after) for row in rows]
    names = Labels(list(known["new"] | known["old"]), several).including(scored)
    codes = names.encode(scored)
    truth, *answers = np.split(codes, 3)
    result = paired_bootstrap(truth, answers[0], answers[1], names, seed)
    sizes, used = names.counts(truth), names.counts(codes)
    seen = {"old": int(seen_old[rows].sum()), "new": int(seen_new[rows].sum())}
    for which in known:
        lacking = [str(x) for x, n in zip(names, sizes, strict=True) if n and x not in known[which]]
        if lacking:
            warn(f"The {which} model doesn't know {listed(lacking)}. Such rows count as errors.")
        if seen[which]:
            warn(
                f"The {which} model was trained on {seen[which]:,} of these {len(rows):,} texts, "
                "which flatters it. Compare on rows that neither model has seen."
            )
    return {
        "verdict": _verdict(result),
        **result,
        "classes": [
            entry | {"support": int(size)}
            for entry, size, mentions in zip(result["classes"], sizes, used, strict=True)
            if mentions
        ],
        "added_labels": [label for label in known["new"] if label not in known["old"]],
        "removed_labels": [label for label in known["old"] if label not in known["new"]],
        "renamed": common.renamed,
        "seen_in_training": seen,
        "changes": _changes(truths, before, after),
    }


class _CommonLabels:
    """Labels that any label map joins are one class, so that merging classes wins nothing."""

    def __init__(self, old: Classifier, new: Classifier, label_map: Iterable[Any]) -> None:
        # A file's labels are strings, also where a model was given numbers.
        self._own = {str(label): label for label in (*old.labels, *new.labels)}
        self._joined: dict[str, Any] = {}
        maps = old.about["options"]["label_map"], new.about["options"]["label_map"], label_map
        for source, target in (pair for pairs in maps for pair in pairs):
            self._own.setdefault(str(target), target)
            heads = {str(self.name(source)), str(self.name(target))}
            moved = {label for label, head in self._joined.items() if str(head) in heads}
            self._joined |= dict.fromkeys(sorted(moved | heads), self._own[str(target)])

    @property
    def renamed(self) -> dict[str, Any]:
        return {label: head for label, head in self._joined.items() if label != str(head)}

    def name(self, label: Any) -> Any:
        return self._joined.get(str(label), self._own.get(str(label), label))

    def of_model(self, parts: Classifier) -> dict[Any, None]:
        return dict.fromkeys(map(self.name, parts.labels))

    def name_rows(self, rows: list[Any], several: bool) -> list[Any]:
        def name_set(row: Any) -> list[Any]:
            return sorted(set(map(self.name, row if isinstance(row, list) else [row])), key=str)

        return [None if x is None else name_set(x) if several else self.name(x) for x in rows]


def _answers(parts: Classifier, texts: list[str]) -> tuple[list[Any], np.ndarray]:
    """Each text's label, and whether the model was trained on it."""
    labels, seen = [], []
    for batch in parts.batches(texts):
        labels += parts.labels.decode(parts.decision.pick(parts.logits(batch)))
        seen.append(np.isin(text_hashes(batch.normalized()), parts.seen))
    return labels, np.concatenate(seen)


def _verdict(result: dict[str, Any]) -> str:
    clear = {result[score]["verdict"] for score in ("accuracy", "macro_f1")} - {"unclear"}
    return "mixed" if len(clear) > 1 else next(iter(clear), "unclear")


def _changes(truths: list[Any], before: list[Any], after: list[Any]) -> list[dict[str, Any]]:
    changes = []
    for row, (label, old, new) in enumerate(zip(truths, before, after, strict=True)):
        if old != new:
            cases = (old == label, new == label, label is not None, True)
            change = CHANGES[cases.index(True)]
            changes.append({"row": row, "change": change, "label": label, "old": old, "new": new})
    return sorted(changes, key=lambda entry: CHANGES.index(entry["change"]))
