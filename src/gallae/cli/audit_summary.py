"""An audit's findings as text and as JSON, with the source's row numbers."""

from collections.abc import Sequence
from typing import Any

from gallae.cli.console import say, say_table
from gallae.files.tables.documents import Documents, place_name, place_names
from gallae.runtime.messages import excerpt
from gallae.training.audit.findings import Audit, Copies

_SHOWN = 10


def audit_json(audit: Audit, documents: Documents) -> dict[str, Any]:
    def place(row: int) -> dict[str, Any]:
        return {"file": documents.files[row], "row": documents.rows[row]}

    def groups(found: list[Copies]) -> list[dict[str, Any]]:
        return [{"rows": list(map(place, rows)), "labels": labels} for rows, labels in found]

    return {
        "rows": len(documents),
        "scored": len(audit.ranking),
        "suspects": [
            x._asdict() | place(x.row) | {"text": documents.texts[x.row]} for x in audit.suspects
        ],
        "conflicts": groups(audit.conflicts),
        "near_duplicates": groups(audit.near_duplicates),
        "rare_classes": [x._asdict() for x in audit.rare_classes],
        "spellings": [x._asdict() for x in audit.spellings],
        "giveaways": [x._asdict() for x in audit.giveaways],
        "skipped": {reason: list(map(place, rows)) for reason, rows in audit.skipped.items()},
    }


def say_audit(audit: Audit, documents: Documents) -> None:
    def text(row: int) -> str:
        return excerpt(" ".join(documents.texts[row].split()), 50)

    def groups(found: list[Copies]) -> list[list[str]]:
        return [
            [place_names(documents, rows, 3), ", ".join(map(_label, labels[:4])), text(rows[0])]
            for rows, labels in found
        ]

    suspects = [
        [place_name(documents, row), _label(label), _label(suggestion), doubt, text(row)]
        for row, label, suggestion, doubt in audit.suspects
    ]
    _section("Likely wrong labels", ["where", "label", "suggestion", "doubt", "text"], suspects)
    header = ["where", "labels", "text"]
    _section("Texts that have different labels", header, groups(audit.conflicts))
    _section("Groups of near-duplicates", header, groups(audit.near_duplicates))
    _section("Rare classes", ["label", "rows"], audit.rare_classes)
    _section("Labels that may be spellings of another", ["label", "suggestion"], audit.spellings)
    header = ["label", "term", "precision", "recall"]
    _section("Terms that give a label away", header, audit.giveaways)
    if audit.giveaways:
        say("If new texts won't have such a term, remove it from the training texts.")
    for reason, rows in audit.skipped.items():
        say(f"\nRows with {reason}: {len(rows):,} ({place_names(documents, rows)})")


def _section(title: str, header: list[str], rows: Sequence[Sequence[Any]]) -> None:
    shown = f", of which the first {_SHOWN} are" if len(rows) > _SHOWN else ""
    say(f"\n{title}: {len(rows):,}{shown}" if rows else f"\n{title}: none")
    if rows:
        say_table(header, rows[:_SHOWN])


def _label(label: Any) -> str:
    return (" + ".join(label) or "(none)") if isinstance(label, list) else label
