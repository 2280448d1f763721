"""Groups of similar texts that are offered as classes, and what the user makes of them."""

from collections import Counter, defaultdict
from typing import Any, Literal

import numpy as np

from gallae.analysis.quotes import masked_quotes
from gallae.app import responses as to
from gallae.app.classes import StaleView, add_class, class_label, successor, tree_of
from gallae.app.labels import put_label
from gallae.app.search import row_view
from gallae.app.workspace import Workspace
from gallae.exploration.grouping import Discovery
from gallae.files.project.history import Edit
from gallae.files.project.records import (
    OWNER,
    PROPOSALS,
    GroupRecord,
    ProjectContents,
    SettingRecord,
)
from gallae.files.project.store import Project
from gallae.jobs.assisting import propose_names
from gallae.jobs.discovering import run_discovery
from gallae.jobs.job import Job
from gallae.llm.service import LanguageModel
from gallae.report.shell import language_of
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.sheets.record import Choice
from gallae.sheets.sheet import Sheet

#: A class's id, the rows that fit no class, the rows of the present groups, or the unlabelled rows.
Among = int | Literal["unfitting", "same"] | None

_EXAMPLES, _PHRASES = 4, 5
_FEWEST_ROWS = 4


def propose(workspace: Workspace, tab: str, among: Among, count: int | None) -> None:
    """Replace the project's groups. What the user made of the old ones carries over."""
    contents = workspace.project.contents
    rows, (parent, positions) = contents.rows, _rows_to_group(workspace, contents, among)
    if len(positions) < _FEWEST_ROWS:
        raise GallaeValueError(
            Message("There are too few such rows to group: {count:,}.", count=len(positions))
        )
    # The job leaves personal details out of the phrases, which become the classes' descriptions.
    job = Job.of(Sheet([rows.texts[at] for at in positions]))
    found = run_discovery(job, count, clauses=contents.several)
    positions = positions if found.owners is None else [positions[at] for at in found.owners]
    ids, members = [rows.ids[at] for at in positions], defaultdict(list)
    for row, number in zip(ids, found.groups, strict=True):
        members[number].append(row)
    with workspace.project.editing(tab) as edit:
        new = []
        for n, name in enumerate(found.names):
            examples = [*dict.fromkeys(ids[at] for at in found.example_rows[n])]
            about = found.phrases[n][:_PHRASES], [*dict.fromkeys(members[n])], examples[:_EXAMPLES]
            new.append(GroupRecord(edit.new_ids("groups"), parent, name, name, True, *about))
        for group in _inheriting(new, list(edit.start.groups.values())):
            edit.put(group)
        _drop_earlier(edit)


def _rows_to_group(
    workspace: Workspace, contents: ProjectContents, among: Among
) -> tuple[int | None, list[int]]:
    """The class that the groups would go under, and the rows' positions."""
    search, groups = workspace.search(contents), contents.groups.values()
    if among == "same":
        places = (contents.rows.positions.get(row) for group in groups for row in group.rows)
        return next((x.parent for x in groups), None), sorted({x for x in places if x is not None})
    if among is None:
        blank = search.own == 0
        return None, np.flatnonzero(blank if blank.any() else ~blank).tolist()
    if among in ("unfitting", contents.setting("none_class")):
        return None, np.flatnonzero(search.unfitting()).tolist()
    assert isinstance(among, int)
    inside = search.having(among) | search.having(among, search.guesses)
    return among, np.flatnonzero(inside).tolist()


def _inheriting(new: list[GroupRecord], old: list[GroupRecord]) -> list[GroupRecord]:
    """A name that the user typed goes, with its ticks, to the new group that has most of its rows.

    If another name has taken that group, the name stays as a group of its own.
    """
    places = {row: at for at, group in enumerate(new) for row in group.rows}
    edited = [x for x in old if x.name != x.proposed or x.ticked or not x.wanted]
    result, taken = list(new), set()
    for group in sorted(edited, key=lambda each: (not each.wanted, -len(each.rows))):
        shared = Counter(places[row] for row in group.rows if row in places).most_common(1)
        if shared and (at := shared[0][0]) not in taken and new[at].parent == group.parent:
            taken.add(at)
            name = group.name if group.name != group.proposed else new[at].name
            examples = list(dict.fromkeys([*group.ticked, *new[at].examples]))
            own: dict[str, Any] = {"wanted": group.wanted, "ticked": group.ticked}
            result[at] = new[at]._replace(name=name, examples=examples, **own)
        elif group.wanted:
            result.append(group)
    return result


def naming_plan(contents: ProjectContents, model: LanguageModel) -> list[str]:
    """What ``ask_for_names`` would send, and where."""
    texts = sum(map(len, _examples(contents).values()))
    return [model.statement(min(texts, model.rows)), Message("Each group's phrases go with them.")]


def ask_for_names(project: Project, model: LanguageModel, tab: str) -> None:
    """The proposals are stored beside the groups, whose names stay until the user accepts them."""
    contents = project.contents
    examples = _examples(contents)
    groups, masked = (
        map(contents.groups.__getitem__, examples),
        [*map(masked_quotes, examples.values())],
    )
    names, sizes, phrases = (
        [*x] for x in zip(*((x.proposed, len(x.rows), [*x.phrases]) for x in groups), strict=True)
    )
    found = Discovery([], names, sizes, phrases, masked, quotes=masked)
    lang = language_of([text for own in masked for text in own])
    proposals = zip(examples, propose_names(found, found, model, lang).proposals, strict=False)
    if new := [[number, *own] for number, own in proposals if own]:
        with project.editing(tab) as edit:
            if examples.keys() <= edit.start.groups.keys():
                edit.put(SettingRecord(PROPOSALS, [*edit.start.setting(PROPOSALS, ()), *new]))
                edit.about = {"kind": "groups"}


def _examples(contents: ProjectContents) -> dict[int, list[str]]:
    """The texts that are shown for each ticked group."""
    rows, groups = contents.rows, sorted(x for x in contents.groups.values() if x.wanted)
    if not groups:
        raise GallaeValueError(Message("Tick the groups that are to get a name."))
    places = {x.id: map(rows.positions.get, x.examples) for x in groups}
    return {n: [rows.texts[at] for at in own if at is not None] for n, own in places.items()}


def _proposals(contents: ProjectContents) -> dict[int, tuple[str, str]]:
    return {number: (name, about) for number, name, about in contents.setting(PROPOSALS, ())}


def accept_names(edit: Edit) -> None:
    """A name that the user has typed stays."""
    for number, (name, _) in _proposals(edit.start).items():
        if (group := edit.get("groups", number)) and group.name == group.proposed:
            edit.put(group._replace(name=name))
    edit.about = {"kind": "groups"}


def discard(edit: Edit) -> None:
    edit.delete("settings", PROPOSALS)
    _drop_earlier(edit)


def _drop_earlier(edit: Edit) -> None:
    """Drop the groups that the project had before this change, unless it has written them."""
    for number in edit.start.groups.keys() - edit.after.get("groups", {}).keys():
        edit.delete("groups", number)
    edit.about = {"kind": "groups"}


def edit_group(
    edit: Edit, number: int, tick: int | None = None, untick: int | None = None, **fields: Any
) -> None:
    if (group := edit.get("groups", number)) is None:
        raise StaleView(Message("Those groups have been replaced since. Look at them again."))
    ticked = [row for row in group.examples if row in (*group.ticked, tick) and row != untick]
    edit.put(group._replace(ticked=ticked, **fields))
    edit.about = {"kind": "groups", "continuous": "name" in fields and number}


def adopt(edit: Edit) -> None:
    """Groups of one name become one class with all their words, unless it has a description.

    A proposed name that was accepted brings its description.
    """
    described = dict(_proposals(edit.start).values())
    named: dict[tuple[int | None, str], list[GroupRecord]] = defaultdict(list)
    for _, group in sorted(edit.start.groups.items()):
        if group.wanted:
            parent = group.parent and successor(edit, group.parent)
            named[parent, group.name.strip() or group.proposed].append(group)
    added = []
    for (parent, name), groups in named.items():
        words = dict.fromkeys(phrase for group in groups for phrase in group.phrases)
        added.append(add_class(edit, name, described.get(name) or ", ".join(words), parent))
        for row in (row for group in groups for row in group.ticked):
            if row in edit.start.rows.positions:
                old = edit.start.several and edit.get("labels", (row, OWNER))
                kept = old.classes or () if old else ()
                put_label(edit, row, [*dict.fromkeys([*kept, added[-1]])], Choice.GROUP)
    discard(edit)
    if added:
        name = class_label(tree_of(edit), added[0])
        edit.about = {"kind": "add", "name": name, "count": len(set(added))}


def groups_view(contents: ProjectContents) -> to.GroupsView:
    groups = [group for _, group in sorted(contents.groups.items())]
    proposals = _proposals(contents)
    views = [
        to.GroupView(
            id=group.id,
            name=group.name,
            wanted=group.wanted,
            size=len(group.rows),
            phrases=list(group.phrases),
            examples=[
                row_view(contents, x) for x in group.examples if x in contents.rows.positions
            ],
            ticked=list(group.ticked),
            proposal=proposals.get(group.id),
        )
        for group in groups
    ]
    return to.GroupsView(parent=groups[-1].parent if groups else None, groups=views)
