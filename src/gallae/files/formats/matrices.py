"""Writing a document-term matrix: sparse with a list of its terms, or as a table."""

import gzip
from collections.abc import Iterator, Mapping
from typing import Any

from scipy import io, sparse

from gallae.files.atomic import atomic_write
from gallae.files.tables.grid import MAX_COLUMNS
from gallae.files.tables.table import free_name
from gallae.files.tables.writing import output_format, write_table
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message

MOST_CELLS = 5_000_000
_SPARSE = (".npz", ".mtx", ".mtx.gz")


def terms_path(path: str) -> str | None:
    """The file of terms that goes with a sparse matrix. A table holds its own, and gets None."""
    if path.lower().endswith(_SPARSE):
        return f"{path}.terms.txt"
    try:
        output_format(path)
    except GallaeValueError:
        raise GallaeValueError(
            Message(
                "The ending of {path} names no format for a matrix. End it with .npz or .mtx or, "
                "for a small one, with .csv, .tsv or .xlsx.",
                path=path,
            )
        ) from None
    return None


def write_matrix(
    path: str,
    matrix: sparse.csr_matrix,
    terms: list[str],
    places: Mapping[str, list[Any]],
    *,
    transpose: bool = False,
    raw: bool = False,
) -> None:
    """``matrix`` has a row for each document, and ``places`` has columns that name them."""
    matrix = (matrix.T if transpose else matrix).tocsr()
    if (beside := terms_path(path)) is not None:
        _write_sparse(path, beside, matrix.sorted_indices(), terms)
        return
    titles, leading = terms, places
    if transpose:
        keys = zip(*places.values(), strict=True)
        titles = [" ".join([*files, f"row {row}"]) for *files, row in keys]
        leading = {"term": terms}
    height, width = matrix.shape
    if height * width > MOST_CELLS or width + len(leading) > MAX_COLUMNS:
        raise GallaeValueError(
            Message(
                "The matrix has {height:,} rows and {width:,} columns, and a table's limits are "
                "{limit:,} cells and {most_columns:,} columns. "
                "Write .npz or .mtx, or keep fewer terms with --min-df or --max-features.",
                height=height,
                width=width,
                limit=MOST_CELLS,
                most_columns=MAX_COLUMNS,
            )
        )

    def rows() -> Iterator[list[Any]]:
        for number, names in enumerate(zip(*leading.values(), strict=True)):
            yield [*names, *matrix[number].toarray()[0].tolist()]

    write_table(path, [*(free_name(name, titles) for name in leading), *titles], rows(), raw)


def _write_sparse(path: str, beside: str, matrix: sparse.csr_matrix, terms: list[str]) -> None:
    with atomic_write(beside) as listing, atomic_write(path) as temporary:
        listing.write_bytes("".join(f"{term}\n" for term in terms).encode())
        with temporary.open("wb") as stream:
            if path.lower().endswith(".npz"):
                sparse.save_npz(stream, matrix)
            elif path.lower().endswith(".gz"):
                with gzip.GzipFile("", "wb", 6, stream, mtime=0) as packed:
                    io.mmwrite(packed, matrix, symmetry="general")
            else:
                io.mmwrite(stream, matrix, symmetry="general")
