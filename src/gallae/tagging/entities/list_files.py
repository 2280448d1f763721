"""The names in a list's file: a text file with one a line, or a column of a table."""

import re
from pathlib import Path

from gallae.runtime.errors import GallaeValueError
from gallae.text.user_words import entry_lines

_TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".json", ".jsonl", ".parquet")
# How Excel saves a cell that holds a comma.
_QUOTED = re.compile('"(.*)"')


def read_names(path: Path, column: str | None = None) -> list[str]:
    if column is not None:
        from gallae.files.tables.documents import read_documents

        cells = read_documents(path, text=column, labelled=False).texts
        return [cell for cell in cells if cell.strip()]
    if path.suffix.lower() in _TABLES:
        raise GallaeValueError(
            f'{path} is a table. Name its column of names, as in {{ file = "{path.name}", '
            'column = "name" }, or save the names alone in a .txt file.'
        )
    names = []
    for number, line in entry_lines(path):
        if "\t" in line:
            raise GallaeValueError(
                f"{path}, line {number} has several columns. Give one name a line, or name a "
                'column, as in column = "name".'
            )
        quoted = _QUOTED.fullmatch(line)
        names.append(quoted[1].replace('""', '"') if quoted else line)
    return names
