"""How large each part of a sharded run may be under a limit on the process's memory."""

from dataclasses import dataclass

from gallae.runtime.errors import GallaeValueError
from gallae.training.memory import available_memory, base_bytes, size_text
from gallae.training.options import Options

USUAL_LIMIT = 2_000_000_000
_LEAST_ROOM = 300_000_000
# Larger shards are no faster, and their n-grams fall out of the processor's cache.
_SHARD_CHARACTERS = 2_000_000
_MOST_HELD = 50_000


@dataclass(frozen=True)
class Budget:
    """``room`` is what the interpreter and its libraries leave of ``limit``, in bytes."""

    limit: int
    room: int

    @classmethod
    def of(cls, limit: int | None, options: Options) -> "Budget":
        base = base_bytes(options)
        least = base + _LEAST_ROOM
        if limit is None:
            limit = max(min(available_memory(), USUAL_LIMIT), least)
        if limit < least:
            raise GallaeValueError(
                f"--memory is {size_text(limit)}, and this training needs {size_text(least)} "
                "however the rows are divided. Give at least that."
            )
        return cls(limit, limit - base)

    @property
    def batch_rows(self) -> int:
        return min(self.room // 50_000, 20_000)

    @property
    def longest_text(self) -> int:
        return self.room // 300

    @property
    def shard_characters(self) -> int:
        return min(self.room // 800, _SHARD_CHARACTERS)

    def shard_rows(self, labels: int) -> int:
        return self.room // (200 * (labels + 10))

    def held_rows(self, labels: int, length: float) -> int:
        """The most rows to validate on."""
        by_scores = self.room // (400 * labels)
        return max(int(min(_MOST_HELD, by_scores, 2 * self.shard_characters / length)), 1)

    @property
    def tallied_terms(self) -> int:
        """The most n-grams to keep count of while a vocabulary is chosen."""
        return self.room // 500

    def terms(self, problems: int, threads: int) -> int:
        """The most terms whose statistics and weights fit, over all views."""
        blocks = min(threads, problems // 4 + 1)
        return self.room // (100 * problems + 200 * blocks + 200)
