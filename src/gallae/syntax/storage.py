"""The file of a learnt grammar. Every release reads all earlier formats."""

import numpy as np

from gallae.files.archive import read_archive, write_archive
from gallae.files.atomic import PathLike
from gallae.syntax.learnt import START, LearntGrammar
from gallae.syntax.lexicon import Lexicon

_KIND = "grammar"
_FORMAT = 1


def save_learnt(grammar: LearntGrammar, path: PathLike) -> None:
    settings = {"labels": grammar.labels, "words": grammar.lexicon.words}
    arrays = {
        "rules": grammar.rules,
        "probabilities": grammar.probabilities,
        "lexicon": grammar.lexicon.entries.astype(np.int64),
    }
    write_archive(path, _KIND, _FORMAT, settings, arrays)


def load_learnt(path: PathLike) -> LearntGrammar:
    """Read a grammar, checking every index, since the kernels don't."""
    archive = read_archive(path, _KIND, _FORMAT)
    with archive.checking():
        labels, words = archive.settings["labels"], archive.settings["words"]
        rules = archive.array("rules", np.int32, 2)
        probabilities = archive.array("probabilities", np.float64, 1)
        entries = archive.array("lexicon", np.int64, 2)
        if not all(isinstance(names, list) for names in (labels, words)) or not all(
            isinstance(name, str) for name in [*labels, *words]
        ):
            raise ValueError("its labels and words are not lists of text")
        if not _within(rules, [0, 0, -1], [len(labels)] * 3) or not labels[START]:
            raise ValueError("a rule names a symbol that it lacks")
        in_range = np.all((probabilities > 0) & (probabilities <= 1))
        if len(probabilities) != len(rules) or not in_range:
            raise ValueError("its probabilities don't fit its rules")
        if not _within(entries, [0, START + 1, 1], [len(words), len(labels), 2**53]) or not all(
            labels[symbol] for symbol in np.unique(entries[:, 1])
        ):
            raise ValueError("its lexicon doesn't fit its words and symbols")
        return LearntGrammar(labels, rules, probabilities, Lexicon(labels, words, entries))


def _within(table: np.ndarray, lowest: list[int], limits: list[int]) -> bool:
    if len(table) == 0 or table.shape[1] != len(limits):
        return False
    return bool(np.all((table >= lowest) & (table < limits)))
