"""How far a packed file may expand, and the error for a file that gives no text."""

from dataclasses import dataclass

from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message

LONGEST_TEXT = 5_000_000
#: What a row and a cell weigh in memory even when they are empty, in characters.
ROW_WEIGHT, CELL_WEIGHT = 64, 8


class UnreadableFile(GallaeValueError):
    """A file that is locked, damaged or too large, in a message that names it."""


class Unreadable(GallaeValueError):
    """A file that gives nothing. Its message is the cause, without the file's name."""

    def naming(self, name: str) -> UnreadableFile:
        return UnreadableFile(
            Message("{path} can't be read: {cause}.", path=name, cause=self.args[0])
        )


class Malformed(Unreadable):
    """A file that its parser can make nothing of."""

    @classmethod
    def file(cls) -> "Malformed":
        return cls(Message("it is damaged, locked by DRM, or another kind of file"))


@dataclass
class Expansion:
    """A file may expand to ``free`` characters, and ``ratio`` more for each of its bytes."""

    free: int
    ratio: int

    def check(self, size: int, characters: int, rows: int = 0, cells: int = 0) -> None:
        limit = self.free + self.ratio * size
        if characters + ROW_WEIGHT * rows + CELL_WEIGHT * cells > limit:
            raise Unreadable(
                Message(
                    "it expands past the limit of {limit:,} million characters for a file of its "
                    "size; give its content unpacked, such as in a CSV file",
                    limit=limit // 1_000_000,
                )
            )


#: For workbooks and ZIP files.
READ_WHOLE = Expansion(50_000_000, 50)
#: For gzip and Parquet, which pack repeated rows far more tightly and can be read in batches.
STREAMED = Expansion(100_000_000, 500)


def too_long() -> Unreadable:
    return Unreadable(
        Message(
            "its text is longer than the limit of {limit:,} characters; split it into parts",
            limit=LONGEST_TEXT,
        )
    )
