"""A folder of text files, with a subfolder for each label."""

from collections.abc import Iterator
from pathlib import Path

from gallae.files.decoding import read_text
from gallae.files.tables.table import Batch, ReadOptions, Table, batched
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message, listed

_TEXT_ENDINGS = {"", ".txt", ".text", ".md", ".eml"}
_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}


def read_folder(name: str, folder: Path, options: ReadOptions, notes: list[str]) -> Table:
    found = []
    for entry in sorted(folder.iterdir()):
        # Starting inside each subfolder lets that subfolder be a link.
        paths = sorted(entry.rglob("*")) if entry.is_dir() else [entry]
        found += [path.relative_to(folder) for path in paths if path.is_file()]
    found = [path for path in found if not any(map(_is_clutter, path.parts))]
    texts = [path for path in found if _is_text(path)]
    labelled = [path for path in texts if len(path.parts) > 1]
    files = labelled or texts
    if not files:
        raise GallaeValueError(
            Message(
                "The folder {name} has no .txt files. Put them in a subfolder for each label or, "
                "to read tables, name them with a pattern such as {path}.",
                name=name,
                path=Path(name, "*.csv"),
            )
        )
    if left := sorted(map(Path.as_posix, set(found) - set(files))):
        notes.append(
            Message(
                "{name}: passed over {files:,} {files:file|files}, as not text or not in a "
                "label's subfolder: {left}.",
                name=name,
                files=len(left),
                left=listed(left, 5),
            )
        )

    def sized() -> Iterator[tuple[tuple[int, Path, str], int]]:
        for number, path in enumerate(files, 1):
            text = read_text(folder / path, options.encoding).rstrip("\r\n")
            yield (number, path, text), len(text)

    def batches() -> Iterator[Batch]:
        for group in batched(sized(), options.batch_rows):
            columns = {
                "file": [path.as_posix() for _, path, _ in group],
                "text": [text for _, _, text in group],
            }
            if labelled:
                columns["label"] = [path.parts[0] for _, path, _ in group]
            yield Batch(columns, [number for number, _, _ in group])

    return Table(name, "folder", ["file", "text", "label"][: 2 + bool(labelled)], batches(), notes)


def _is_clutter(part: str) -> bool:
    return part.startswith(".") or part.lower() in _CLUTTER


def _is_text(path: Path) -> bool:
    return path.suffix.lower() in _TEXT_ENDINGS or path.suffix[1:].isdigit()
