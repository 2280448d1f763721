"""Small text files with one entry a line, such as dictionaries and lists of names."""

from gallae.files.atomic import PathLike
from gallae.files.decoding import read_text, split_lines
from gallae.runtime.errors import GallaeValueError


def entry_lines(path: PathLike) -> list[tuple[int, str]]:
    """Each entry with its line number. Blank lines and comments (``# like this``) hold none."""
    text = read_text(path)
    if "\0" in text:
        raise GallaeValueError(f"{path} is not a text file. Save it as text, one entry a line.")
    entries = []
    for number, line in enumerate(split_lines([text.rstrip("\x1a")], str(path)), 1):
        line = line.replace("\ufeff", "").strip()
        if line.startswith('"') and line.count('"') % 2:
            raise GallaeValueError(
                f"{path}, line {number} opens a quotation mark and doesn't close it. "
                "Keep each entry on one line."
            )
        if line.strip(',;\t "') and line != "#" and not line.startswith(("# ", "##", "```")):
            entries.append((number, line))
    if not entries:
        raise GallaeValueError(f"{path} has no entries. Write one on each line.")
    return entries
