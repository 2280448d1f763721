"""A model's answers as the columns that ``gallae predict`` adds to a table."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from itertools import product, repeat
from typing import Any, NamedTuple

import numpy as np

from gallae.evaluation.estimates import USUAL_GOAL
from gallae.evaluation.labels import PATH_SEPARATOR
from gallae.evaluation.levels import level_confidence
from gallae.files.tables.table import free_name
from gallae.model.batch import Columns, TextBatch, checked_columns
from gallae.model.classifier import Classifier, Outcome
from gallae.model.explanation import Explanation, Part
from gallae.model.model import Model, classifier_of
from gallae.runtime.kernels import running
from gallae.runtime.threads import balanced_ranges
from gallae.sheets.added_columns import CHECKED, NEEDS_REVIEW, PREDICTED, record_column
from gallae.sheets.pasting import held_classes
from gallae.sheets.record import Author, LabelEntry, LabelRecord
from gallae.sheets.record_cells import spell_record
from gallae.sheets.sheet import Sheet
from gallae.text.clauses import Clauses

# A table's cell shows this many of an explanation's parts, the weightiest first.
_SHOWN = 8
_CLAUSE_LETTERS = 300_000


class Wanted(NamedTuple):
    """What to add to each row besides its label."""

    top_k: int | None = None
    explain: bool = False


class PredictedColumns(NamedTuple):
    """The columns by their names in the table, and how many rows got answers and need review."""

    columns: dict[str, list[Any]]
    rows: int
    doubtful: int


def predicted_columns(
    model: Model, sheet: Sheet, taken: Collection[str], wanted: Wanted, flat: bool
) -> PredictedColumns:
    """The answers under names that aren't ``taken``, and last the record that they are guesses.

    A row of totals gets blank cells.
    """
    answers = answer_columns(model, sheet.texts, **wanted._asdict(), flat=flat, columns=sheet.used)
    names: dict[str, str] = {}
    for role in (*answers, *[CHECKED] * (free_name(CHECKED, taken) != CHECKED)):
        names[role] = free_name(role, {*taken, *names.values()})
    columns = {name: answers.get(role, [None] * len(sheet)) for role, name in names.items()}
    labels, separator = answers[PREDICTED], None
    if model.multilabel:
        separator = classifier_of(model).training.columns.get("label_separator") or "|"
        labels = [x.split(separator) if x else None for x in labels] if flat else labels
    entries = list(map(LabelEntry, range(len(sheet)), labels, guess_authors(answers)))
    renamed = [name for role, name in names.items() if role != name and role != PREDICTED]
    held = held_classes(sheet, model.labels, separator or "|")
    blank = [None] * len(sheet)
    columns[free_name(record_column([names[PREDICTED]]), taken)] = spell_record(
        sheet.texts, blank, LabelRecord(entries), columns=renamed, separator=separator, held=held
    )
    for row, values in product(sheet.totals, columns.values()):
        values[row] = None
    doubtful = sum(filter(None, columns[names[NEEDS_REVIEW]]))
    return PredictedColumns(columns, len(sheet) - len(sheet.totals), doubtful)


def guess_authors(answers: Mapping[str, list[Any]]) -> list[Author]:
    """A rule that fired gave the label, unless it only asked for a review."""
    rules = zip(answers.get("rule") or repeat(None), answers[NEEDS_REVIEW], strict=False)
    return [Author.RULE if rule and not review else Author.MODEL for rule, review in rules]


def answer_columns(
    model: Model,
    texts: list[str],
    *,
    top_k: int | None = None,
    explain: bool = False,
    flat: bool = True,
    columns: Columns | None = None,
    within: Sequence[Any] = (),
    support: bool = False,
    unfamiliar: bool = False,
) -> dict[str, list[Any]]:
    """With ``flat``, every value fits a spreadsheet's cell. Otherwise lists and objects stay so.

    ``support`` adds, where a row has several labels, the clause that speaks most for each.
    ``unfamiliar`` adds whether each text is unlike the training texts.
    """
    own, cells = classifier_of(model), checked_columns(columns, len(texts))
    labels, outcome = own.labels, own.outcome(texts, cells or None, within)
    predicted = labels.decode(outcome.chosen)
    added: dict[str, list[Any]] = {
        "predicted": predicted,
        "confidence": outcome.confidence.tolist(),
        "needs_review": outcome.needs_review.tolist(),
    }
    if unfamiliar:
        added["unfamiliar"] = outcome.unfamiliar.tolist()
    if flat:
        separator = own.training.columns.get("label_separator") or "|"
        added["predicted"] = labels.joined(predicted, separator)
    if support and labels.multilabel:
        added["support"] = list(map(_supported, supporting_clauses(own, texts, outcome.chosen)))
    if labels.levels:
        added |= _level_columns(own, outcome)
    if own.rules.rules:
        shown = TextBatch.of(texts, own.masking).shown
        names = np.array([rule["rule"] for rule in own.rules.rules], object)
        added["rule"] = [
            "; ".join(names[x]) or None for x in own.rules.in_force(own.rules.fired(shown))
        ]
    if top_k:
        chances = labels.probabilities(outcome.logits)
        for rank, numbers in enumerate(np.argsort(-chances, kind="stable").T[:top_k], 1):
            added[f"label_{rank}"] = labels.decode(numbers)
            added[f"probability_{rank}"] = chances[np.arange(len(numbers)), numbers].tolist()
    if explain:
        added["explanation"] = []
        for row, (text, answer) in enumerate(zip(texts, predicted, strict=True)):
            batch = own.one_text(text, {name: values[row] for name, values in cells.items()})
            wanted = list(map(labels.find, labels.each(answer))) or [None]
            found = [own.explain(batch, number) for number in wanted]
            added["explanation"].append(_present(found, isinstance(answer, list), flat))
    return added


def supporting_clauses(
    classifier: Classifier, texts: list[str], chosen: np.ndarray
) -> list[dict[Any, str]]:
    """For each text and each label that it was given, the clause that speaks most for that."""
    found: list[dict[Any, str]] = []
    ends = np.cumsum([0, *(len(text) + 1 for text in texts)])
    for start, stop in balanced_ranges(ends, _CLAUSE_LETTERS) if texts else ():
        clauses = Clauses.of(texts[start:stop])
        # The only clause of a text needs no score.
        rivals = np.flatnonzero(np.bincount(clauses.owners)[clauses.owners] > 1)
        scores = np.zeros((len(clauses.texts), len(classifier.labels)), np.float32)
        each = [clauses.texts[place] for place in rivals.tolist()]
        scores[rivals] = classifier.logits(
            TextBatch.of(each, classifier.masking, classifier.user_words)
        )
        for best, own in zip(clauses.best(scores), chosen[start:], strict=False):
            found.append({classifier.labels[n]: clauses.texts[best[n]] for n in own.nonzero()[0]})
    return found


def _supported(clauses: Mapping[Any, str]) -> str | None:
    labels: dict[str, list[str]] = {}
    for label, clause in clauses.items():
        labels.setdefault(clause, []).append(str(label))
    return "; ".join(f"{', '.join(own)} ← {excerpt(x)}" for x, own in labels.items()) or None


def _level_columns(classifier: Classifier, outcome: Outcome) -> dict[str, list[Any]]:
    """Each level's label and confidence, and ``sure_label``: the path as far as it is sure."""
    labels, decision = classifier.labels, classifier.decision
    paths = [labels.paths[number] for number in outcome.chosen.tolist()]
    confidence = level_confidence(labels, labels.probabilities(outcome.logits), outcome.chosen)
    added: dict[str, list[Any]] = {}
    for depth, level in enumerate(labels.levels):
        added[f"predicted_{level}"] = [path[depth] if depth < len(path) else None for path in paths]
        added[f"confidence_{level}"] = confidence[:, depth].tolist()
    goal = max(classifier.training.options["auto_accuracy"] or USUAL_GOAL, decision.min_confidence)
    depths = np.count_nonzero(confidence[:, :-1] >= goal, axis=1)
    sure = outcome.confidence >= max(decision.review_below or goal, decision.min_confidence)
    # A confident leaf that needs review is unfamiliar or flagged by a rule, and so is its parent.
    depths[sure] = np.where(outcome.needs_review[sure], 0, len(labels.levels))
    cut = zip(paths, depths.tolist(), strict=True)
    return added | {
        "sure_label": [PATH_SEPARATOR.join(path[:depth]) or None for path, depth in cut]
    }


def _present(explanations: list[Explanation], several: bool, flat: bool) -> Any:
    if not flat:
        return list(map(asdict, explanations)) if several else asdict(explanations[0])
    if several:
        return "; ".join(f"{each.label}: {summary(each)}" for each in explanations)
    return summary(explanations[0])


def summary(explanation: Explanation) -> str:
    """The weightiest words, or the nearest neighbours, on one line."""
    if near := explanation.neighbors:
        return "; ".join(f"{n.label} ({n.vote:.2f}): {excerpt(n.text)}" for n in near[:_SHOWN])
    rules = [f"[rule: {excerpt(p.text)}]" for p in explanation.parts if p.source == "rule"]
    parts = [part for part in explanation.parts if part.share and part.source != "rule"]
    parts.sort(key=lambda part: -abs(part.share))
    return ", ".join(rules + [f"{_name(part)} ({part.share:+.2f})" for part in parts[:_SHOWN]])


def _name(part: Part) -> str:
    if part.source == "word":
        return excerpt(part.text)
    return f"[{part.text if part.source == 'column' else part.source}]"


def excerpt(text: str, most: int = 80) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def warm(model: Model) -> None:
    """Load or compile its kernels, build its tables, and start its analyser and encoder."""
    texts = ["The parcel hasn't come. Where is it? 🙂", ""]
    # Korean would make any model that reads lemmas start Kiwi, which takes 500 MB.
    if classifier_of(model).training.kiwi:
        texts.append("택배가 아직 안 왔어요.")
    wanted = classifier_of(model).columns
    with running("compiled"):
        answer_columns(model, texts, top_k=1, explain=True, columns=dict.fromkeys(wanted, texts))
        model.classify(texts[:1], columns=dict.fromkeys(wanted, texts[:1]))
