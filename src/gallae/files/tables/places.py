"""Where rows came from, as people look them up."""

from typing import Any

from gallae.files.tables.documents import Documents


def place_columns(documents: Documents) -> dict[str, list[Any]]:
    """Each row's number in its source, after its file if there are several."""
    several = documents.files[0] != documents.files[-1]
    return ({"file": documents.files} if several else {}) | {"row": documents.rows}


def place_name(documents: Documents, index: int) -> str:
    several = documents.files[0] != documents.files[-1]
    return f"{f'{documents.files[index]} ' if several else ''}row {documents.rows[index]}"


def place_names(documents: Documents, indices: list[int], most: int = 5) -> str:
    more = f" and {len(indices) - most:,} more" if len(indices) > most else ""
    return ", ".join(place_name(documents, index) for index in indices[:most]) + more
