"""Bring the Korean catalogue up to date with the source, and compile it: ``make messages``."""

import io
from pathlib import Path

from babel.messages import Catalog, mofile, pofile
from babel.messages.extract import extract_from_dir

SOURCE = Path(__file__).parent.parent / "src" / "gallae"
CATALOGUE = SOURCE / "runtime" / "locale" / "ko.po"

# Python, Jinja templates and scripts all mark what they say in the same way.
_EXTRACTORS = [("**.py", "python"), ("**/templates/**.html", "jinja2"), ("**.js", "javascript")]


def templates() -> list[str]:
    """The template of every ``Message(...)`` in the package."""
    found = extract_from_dir(SOURCE, _EXTRACTORS, keywords={"Message": (1,)})
    return sorted({template for _, _, template, _, _ in found})


def read_translations(path: Path = CATALOGUE) -> dict[str, str]:
    with path.open("rb") as file:
        return {entry.id: entry.string for entry in pofile.read_po(file) if entry.id}


def catalogue_files(translations: dict[str, str]) -> tuple[bytes, bytes]:
    """The contents of ko.po and ko.mo. They hold no dates, so that equal texts give equal files."""
    catalogue = _UndatedCatalog(locale="ko", header_comment="# gallae in Korean.", fuzzy=False)
    for template, korean in sorted(translations.items()):
        catalogue.add(template, korean).flags.clear()
    text, compiled = io.BytesIO(), io.BytesIO()
    pofile.write_po(text, catalogue, width=0)
    mofile.write_mo(compiled, catalogue)
    return text.getvalue(), compiled.getvalue()


class _UndatedCatalog(Catalog):
    @property
    def mime_headers(self) -> list[tuple[str, str]]:
        return [("Language", "ko"), ("Content-Type", "text/plain; charset=utf-8")]


def update(known: dict[str, str]) -> list[str]:
    """Write both files with the templates that are in use, and return the untranslated ones."""
    translations = {template: known.get(template, "") for template in templates()}
    text, compiled = catalogue_files(translations)
    CATALOGUE.write_bytes(text)
    CATALOGUE.with_suffix(".mo").write_bytes(compiled)
    return [template for template, korean in translations.items() if not korean]


if __name__ == "__main__":
    for untranslated in update(read_translations()):
        print(f"To translate in {CATALOGUE.name}: {untranslated}")
