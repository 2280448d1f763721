"""What the owner sees of a team: its progress, its agreement, the rows to settle, the codebook."""

from collections import Counter
from typing import Any

from gallae.analysis.quotes import masked_quotes
from gallae.app.classes import class_label
from gallae.app.exports import Download
from gallae.app.scratch import on_disk
from gallae.app.search import row_view
from gallae.app.team import responses as to
from gallae.app.team.coding import EXAMPLE_LENGTH, EXAMPLES, owners_examples
from gallae.app.team.dealing import USUAL_OVERLAP
from gallae.app.team.links import CoderLink
from gallae.app.workspace import LONGEST_SHOWN
from gallae.evaluation.agreement import measure_agreement
from gallae.files.project.records import OWNER, ProjectContents
from gallae.files.project.store import Project
from gallae.files.tables.writing import write_table
from gallae.jobs.agreeing import run_agreeing
from gallae.jobs.job import Job
from gallae.report.agreement import agreement_in_words, confused_names
from gallae.runtime.messages import language
from gallae.sheets.projects import spelt_votes
from gallae.sheets.reading import project_sheet

_CASES, _CONFUSIONS = 50, 5


def team_view(contents: ProjectContents, links: list[CoderLink], origin: str | None) -> to.TeamView:
    found, people = _agreement(contents), contents.setting("people", {})
    shares = {each["name"]: each["agreement"] for each in found.get("coders", ())}
    counts = Counter((name, x.classes is None) for (_, name), x in contents.labels.items())
    linked, flags = (
        {link.name for link in links if people.get(link.name) == link.person},
        contents.flags,
    )
    cases = sorted({*contents.disputed, *flags})
    return to.TeamView(
        origin=origin,
        overlap=contents.setting("overlap", USUAL_OVERLAP),
        people=[
            to.PersonView(
                name=name,
                linked=name in linked,
                labelled=counts[name, False],
                skipped=counts[name, True],
                agreement=shares.get(name),
            )
            for name in dict.fromkeys([*people, *shares])
        ],
        agreement=_agreement_view(found) if found else None,
        disputed=len(contents.disputed),
        flagged=len(flags),
        cases=[_case(contents, row, flags.get(row, {})) for row in cases[:_CASES]],
    )


def _case(contents: ProjectContents, row: int, notes: dict[str, str]) -> to.CaseView:
    return to.CaseView(
        **row_view(contents, row).model_dump(exclude={"text"}),
        text=contents.rows.texts[contents.rows.positions[row]][:LONGEST_SHOWN],
        votes={x.name: sorted(x.classes or ()) for x in contents.votes.get(row, ())},
        notes=notes,
    )


def _agreement(contents: ProjectContents) -> dict[str, Any]:
    shared = list(spelt_votes(contents, fewest=2).values())
    return measure_agreement(shared, pairs=False) if shared else {}


def _agreement_view(found: dict[str, Any]) -> to.AgreementView:
    return to.AgreementView(
        share=found["agreement"],
        alpha=found["alpha"],
        words=agreement_in_words(found),
        confusions=[
            (confused_names(x["labels"]), x["rows"]) for x in found["confusions"][:_CONFUSIONS]
        ],
    )


def agreement_report(project: Project) -> Download:
    with on_disk(f"{project.name}.agreement.html") as path:
        sheet = project_sheet(project.name, project.contents)
        run_agreeing(Job.of(sheet, report=path, lang=language()))
        return Download(path.name, path.read_bytes())


def codebook(project: Project) -> Download:
    """A codebook is published, so its examples are masked."""
    contents = project.contents
    tree, alphas = (
        contents.tree,
        {x["label"]: x["alpha"] for x in _agreement(contents).get("classes", ())},
    )
    # The owner's own examples come first, and then those that the coders agree on.
    labels = contents.standing.values()
    own = owners_examples(contents, [x for x in labels if x.name == OWNER])
    others = owners_examples(contents, [x for x in labels if x.name != OWNER])
    rows = []
    for number in tree.paths:
        texts = [*own.get(number, ()), *others.get(number, ())][:EXAMPLES]
        quotes = [*masked_quotes(texts, EXAMPLE_LENGTH), *[None] * EXAMPLES][:EXAMPLES]
        name, description = class_label(tree, number), tree.classes[number].description or None
        rows.append(
            [
                name,
                description,
                *quotes,
                contents.counts[number],
                alphas.get(tree.theme_label(number) if contents.several else name),
            ]
        )
    header = [
        "class",
        "description",
        *(f"example {n + 1}" for n in range(EXAMPLES)),
        "rows",
        "alpha",
    ]
    with on_disk(f"{project.name}.codebook.xlsx") as path:
        write_table(path, header, rows)
        return Download(path.name, path.read_bytes())
