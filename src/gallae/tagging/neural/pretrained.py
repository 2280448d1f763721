"""The pretrained word vectors that a tagger carries."""

import unicodedata
from dataclasses import dataclass
from typing import Self

import numpy as np

from gallae.runtime.errors import GallaeValueError
from gallae.tagging import hashing
from gallae.tagging.batch import Batch, describe, fold
from gallae.tagging.method import Arrays, Lesson
from gallae.tagging.neural.vector_files import MAX_WIDTH, read_vectors
from gallae.tagging.stored import Stored
from gallae.tagging.table import KeyTable


@dataclass(frozen=True)
class Pretrained:
    """Row 0 of ``vectors`` is zeros, for the words that have none. The rest have length 1."""

    words: KeyTable
    vectors: np.ndarray

    @classmethod
    def read(cls, path: str, lesson: Lesson, first: int) -> Self:
        words = {*lesson.batch.words, *(lesson.dev[0].words if lesson.dev else ())}
        words = {unicodedata.normalize("NFC", word) for word in words}
        lesson.progress(f"Reading {path}")
        found = read_vectors(path, words | set(map(fold, words)), first)
        width = len(next(iter(found.values()), ()))
        vectors = np.zeros((len(found) + 1, width), np.float16)
        # Files differ in scale a hundredfold, and one learning rate has to suit them all.
        for row, vector in enumerate(found.values(), 1):
            vectors[row] = vector / (np.linalg.norm(vector.astype(np.float64)) or 1)
        pretrained = cls(KeyTable(describe(list(found))[hashing.WORD].copy()), vectors)
        covered = (pretrained.rows(lesson.batch) > 0).mean()
        if not covered:
            raise GallaeValueError(
                f"{path} has no word of the corpus. Give vectors for the corpus's language and "
                "kind of token."
            )
        lesson.progress(
            f"Kept {len(found):,} vectors of {width} numbers, for {covered:.1%} of the tokens"
        )
        return pretrained

    @property
    def width(self) -> int:
        return self.vectors.shape[1]

    def rows(self, batch: Batch) -> np.ndarray:
        """Each token's row: that of its exact spelling, or else of its lower case."""
        exact = self.words.find(batch.attributes[hashing.WORD])
        lower = self.words.find(batch.attributes[hashing.LOWER])
        return np.where(exact >= 0, exact, lower) + 1

    def arrays(self) -> Arrays:
        return {"vector_words": self.words.keys, "vectors": self.vectors}

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        words = stored.array("vector_words", np.uint64)
        vectors = stored.array("vectors", np.float16, (len(words) + 1, None))
        stored.require(1 <= vectors.shape[1] <= MAX_WIDTH, "vectors")
        return cls(KeyTable(words), vectors)
