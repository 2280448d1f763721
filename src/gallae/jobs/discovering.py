"""Discovering: the groups that a sheet's texts fall into, or those that a model doesn't know."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gallae.analysis.quotes import masked_quotes, personal_terms
from gallae.evaluation.labels import PATH_SEPARATOR, as_labels
from gallae.exploration.grouping import Discovery, check_groups, find_groups, find_unknown_groups
from gallae.exploration.naming import group_names
from gallae.files.atomic import PathLike
from gallae.files.tables.cells import cell_text
from gallae.files.tables.names import TITLE_RANK, text_rank
from gallae.files.tables.table import free_name
from gallae.jobs.assisting import propose_names, with_language_model
from gallae.jobs.exploring import as_table, count_texts, page_language
from gallae.jobs.job import Job
from gallae.jobs.outputs import check_copy, check_outputs
from gallae.jobs.training import arguments
from gallae.model.classifier import Classifier
from gallae.model.familiarity import text_hashes
from gallae.model.model import Model, classifier_of
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message, listed
from gallae.runtime.reporter import note, progress
from gallae.sheets.columns import ColumnRoles, LabelNeed
from gallae.sheets.editing import write_edited
from gallae.sheets.record import Choice, LabelEntry, LabelRecord
from gallae.sheets.recording import SheetEdits
from gallae.sheets.sheet import Sheet
from gallae.text.clauses import Clauses, says_nothing
from gallae.text.masking import mask_texts, unpadded, without_details
from gallae.text.packing import as_texts
from gallae.training.counted_texts import CountedTexts


def run_discovery(
    job: Job,
    groups: int | None = None,
    model: Model | PathLike | None = None,
    *,
    within: Any = None,
    subgroups: bool = False,
    clauses: bool = False,
    accept_names: bool = False,
) -> Discovery:
    """The job's ``output`` gets the rows with a ``group`` column, and its ``report`` a map."""
    check_groups(groups)
    job = job if model is None else job.following(model)
    own = None if model is None else classifier_of(job.models[0])
    if subgroups and own is not None and within is None:
        raise GallaeValueError(
            Message("--subgroups can't open the groups that --model finds. Leave one out.")
        )
    if accept_names and job.llm is None:
        raise GallaeValueError(
            Message("--accept-names takes the names that a language model proposes. Give --llm.")
        )
    check_outputs(job, copy=job.output)
    with job.running():
        need = LabelNeed.NONE if within is None else LabelNeed.IN_PROGRESS
        rows = job.read(need, to_write_back=True)
        check_copy(job)
        texts = as_texts(rows.texts) if job.reading.text else _with_titles(rows)
        if within is not None:
            texts = [
                x * inside for x, inside in zip(texts, _inside(rows, within, own), strict=True)
            ]
        masked, seed, grouped, owners = job.options.mask, job.options.seed, rows, None
        if clauses:
            # What gives a name away may stand in another clause, so whole texts are masked.
            cut = Clauses.of(list(map(unpadded, mask_texts(texts))) if masked else texts)
            texts = ["" if says_nothing(text) else text for text in cut.texts]
            grouped, owners = Sheet(texts), cut.owners.tolist()
        counted = count_texts(job, Sheet(without_details(texts) if masked else texts))
        if own is None or within is not None:
            found = find_groups(counted, groups, seed=seed, subgroups=subgroups)
        else:
            usual = (own.training.validation or {}).get("accuracy")
            confidence = _confidence(own, counted, grouped)
            found = find_unknown_groups(counted, confidence, usual, groups, seed)
        found = replace(_masked(found, texts) if masked else found, owners=owners)
        if job.llm is not None:
            sent = found if masked else _masked(found, texts)
            found = propose_names(found, sent, job.llm, page_language(job, counted.texts))
            found = found.accepted() if accept_names else found
        if job.output is not None:
            (_write_themes if clauses else _write_groups)(job, as_table(rows), found)
        if job.report is not None:
            from gallae.exploration.pages import write_groups_page

            lang = page_language(job, counted.texts)
            write_groups_page(job.report, found, counted, texts, masked, lang)
    return found


def _with_titles(rows: Sheet) -> list[str]:
    """Each text under its title, if the table has a column of titles beside the texts."""
    texts, taken = as_texts(rows.texts), {*rows.roles.text, *rows.roles.labelled}
    for name in (x for x in rows.columns if text_rank(x) == TITLE_RANK and x not in taken):
        note(Message("The titles in {column!r} are read with the texts.", column=name))
        titles = map(cell_text, rows.cells(name))
        pairs = enumerate(zip(titles, texts, strict=True))
        return [x if row in rows.totals else f"{title}\n{x}".strip() for row, (title, x) in pairs]
    return texts


def _inside(rows: Sheet, within: Any, classifier: Classifier | None) -> list[bool]:
    """Which rows are of this class or under it: by their labels, or else by the guesses."""
    size = len(as_texts(rows.texts))
    labels = [None] * size if rows.labels is None else as_labels(rows.labels, size)[0]
    if classifier is not None:
        guesses = classifier.labels.decode(classifier.outcome(rows.texts, rows.used).chosen)
        labels = [guess if x is None else x for x, guess in zip(labels, guesses, strict=True)]
    for entry in reversed(rows.record.entries):
        labels[entry.row] = entry.label if labels[entry.row] is None else labels[entry.row]
    names = [[] if x is None else list(map(str, x if isinstance(x, list) else [x])) for x in labels]
    # A class of a hierarchy may be named by any stretch of its path.
    wanted = f"{PATH_SEPARATOR}{within}{PATH_SEPARATOR}".casefold()
    inside = [
        any(wanted in f"{PATH_SEPARATOR}{name}{PATH_SEPARATOR}".casefold() for name in own)
        for own in names
    ]
    if not (classes := sorted({name for own in names for name in own})):
        raise GallaeValueError(
            Message(
                "--within needs the rows' classes. Name their column with --label, or give --model."
            )
        )
    if not any(inside):
        raise GallaeValueError(
            Message(
                "No row is in the class {name!r}. The classes are {classes}.",
                name=within,
                classes=listed(classes, 10),
            )
        )
    return inside


def _masked(found: Discovery, texts: list[str], taken: Sequence[str] = ()) -> Discovery:
    """The same groups, with no personal detail in their names, phrases, examples or quotes."""
    hidden = personal_terms((x for own in found.phrases for x in own), texts)
    phrases = [[x for x in own if x not in hidden] for own in found.phrases]
    shown = [[texts[row] for row in own] for own in found.example_rows] + found.quotes
    masked = iter(masked_quotes(text for own in shown for text in own))
    examples, quotes = (
        [[next(masked) for _ in own] for own in x] for x in (found.examples, found.quotes)
    )
    names = group_names(phrases, [own[0] for own in quotes], taken)
    found = replace(found, names=names, phrases=phrases, examples=examples, quotes=quotes)
    return replace(found, subgroups=found.subgroups and _masked(found.subgroups, texts, names))


def _write_groups(job: Job, sheet: Sheet, found: Discovery) -> None:
    """The record tells a later training that these labels are groups, and no person's reading."""
    levels = [found] if found.subgroups is None else [found, found.subgroups]
    columns = tuple(free_name(x, sheet.columns) for x in ("group", "subgroup")[: len(levels)])
    roles = ColumnRoles(sheet.roles.text, columns[-1:], columns if found.subgroups else ())
    paths = [
        [level.names[level.groups[row]] for level in levels if number >= 0]
        for row, number in enumerate(found.groups)
    ]
    labels = [PATH_SEPARATOR.join(path) or None for path in paths]
    edits = SheetEdits(replace(sheet, labels=labels, levels=None, multilabel=False, roles=roles))
    for row, path in enumerate(paths):
        for depth, name in enumerate(path):
            edits.set_label(row, depth, name)
    edits.set_record(
        LabelRecord([LabelEntry(row, x, choice=Choice.GROUP) for row, x in enumerate(labels) if x])
    )
    write_edited(sheet, edits.cells, job.output, raw=job.raw)


def _write_themes(job: Job, sheet: Sheet, found: Discovery) -> None:
    """Each row gets the groups of all its clauses, in one cell."""
    levels = [found] if found.subgroups is None else [found, found.subgroups]
    labels: list[Any] = [[] if text.strip() else None for text in sheet.texts]
    for place, row in enumerate(found.owners or ()):
        path = (x.names[x.groups[place]].replace("|", "/") for x in levels if x.groups[place] >= 0)
        if (name := PATH_SEPARATOR.join(path)) and name not in (labels[row] or ()):
            labels[row] = [*(labels[row] or ()), name]
    column = free_name("group", sheet.columns)
    roles = ColumnRoles(sheet.roles.text, (column,), label_separator="|")
    edits = SheetEdits(replace(sheet, labels=labels, levels=None, multilabel=True, roles=roles))
    rows = [row for row, label in enumerate(labels) if label is not None]
    for row in rows:
        edits.set_label(row, 0, *edits.spelt(labels[row]))
    edits.set_record(LabelRecord([LabelEntry(x, labels[x], choice=Choice.GROUP) for x in rows]))
    write_edited(sheet, edits.cells, job.output, raw=job.raw)


def _confidence(classifier: Classifier, counted: CountedTexts, rows: Sheet) -> np.ndarray:
    """How sure the model is of each distinct text: wholly of one that it was trained on."""
    progress(Message("Asking the model"))
    cells = {name: list(values) for name, values in (rows.used or {}).items()}
    columns = {name: [own[row] for row in counted.first] for name, own in cells.items()}
    parts = []
    for batch in classifier.batches([rows.texts[row] for row in counted.first], columns or None):
        confidence = classifier.answer(batch).confidence
        confidence = np.where(classifier.unfamiliar(batch), 0.5 * confidence, confidence)
        seen = np.isin(text_hashes(batch.normalized()), classifier.seen)
        parts.append(np.where(seen, 1, confidence))
    return np.concatenate(parts)


def discover(
    texts: Any,
    groups: int | None = None,
    *,
    model: Model | PathLike | None = None,
    within: Any = None,
    labels: Iterable[Any] | None = None,
    subgroups: bool = False,
    clauses: bool = False,
    accept_names: bool = False,
    encoder: PathLike | None = None,
    seed: int = 0,
    output: PathLike | None = None,
    report: PathLike | None = None,
    lang: str | None = None,
    threads: int | None = None,
    **reading: Any,
) -> Discovery:
    """Group similar texts, and name the groups. Their number is chosen unless it is given.

    The result's ``groups`` has an int for each text. Its ``names``, ``sizes``, ``phrases``,
    ``examples`` and ``quotes`` have an entry for each group. With ``subgroups``, the groups are
    broad, and the result's ``subgroups`` are the narrow ones that they open into. With
    ``clauses``, each clause is grouped by itself, and ``owners`` has the position of its text.

    ``within`` names a class whose rows alone are grouped, by their ``labels`` or else by a
    ``model``. With only a ``model``, the texts that it doesn't know are grouped. The other
    texts get -1, as blank ones do. A file or a data frame may take the place of the texts.

    With ``llm`` and ``llm_model``, the result has a language model's ``proposals`` of a name and a
    description for each group. ``accept_names`` makes those the groups' names.
    """
    given = arguments(locals(), "reading")
    how = {x: given.pop(x) for x in ("within", "subgroups", "clauses", "accept_names")}
    del given["groups"], given["model"]
    job = Job.of_texts(**with_language_model(given)).without_settings()
    return run_discovery(job, groups, model, **how)
