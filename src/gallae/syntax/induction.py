"""Learning a probabilistic grammar from trees, by counting."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gallae.syntax.learnt import LearntGrammar
from gallae.syntax.lexicon import Lexicon
from gallae.syntax.tree import Tree
from gallae.syntax.treebank import ROOT

# The form of a phrase's verb, by Penn tag. With other tag sets, verb phrases stay unsplit.
_VERB_FORMS = {
    **dict.fromkeys(["VBZ", "VBP", "VBD", "MD"], "finite"),
    **{tag: tag for tag in ["VB", "VBG", "VBN", "TO"]},
}


class Symbol(NamedTuple):
    """A category in its context. With ``after``, the rest of a phrase after a child so labelled."""

    label: str
    parent: str = ""
    kind: str = ""
    after: str | None = None


def learn_grammar(trees: Sequence[Tree]) -> LearntGrammar:
    """Estimate each rule's probability from trees that have ``ROOT`` at the top."""
    rules: Counter[tuple[Symbol, ...]] = Counter()
    entries: Counter[tuple[str, Symbol]] = Counter()
    for tree in trees:
        pending = [(tree, Symbol(ROOT))]
        while pending:
            node, symbol = pending.pop()
            if node.word is not None:
                entries[node.word, symbol] += 1
                continue
            children = [(c, _symbol(c, node)) for c in node.children if isinstance(c, Tree)]
            rules.update(_binarised(symbol, [child for _, child in children]))
            pending += children
    symbols = list(dict.fromkeys([Symbol(ROOT), *(symbol for rule in rules for symbol in rule)]))
    number = {symbol: i for i, symbol in enumerate(symbols)}
    labels = [symbol.label if symbol.after is None else "" for symbol in symbols]
    table = np.array([[*(number[symbol] for symbol in rule), -1][:3] for rule in rules])
    counts = np.array(list(rules.values()))
    probabilities = counts / np.bincount(table[:, 0], counts)[table[:, 0]]
    words = {word: i for i, word in enumerate(sorted({word for word, _ in entries}))}
    lexical = [(words[word], number[symbol], count) for (word, symbol), count in entries.items()]
    lexicon = Lexicon(labels, list(words), np.array(sorted(lexical)))
    return LearntGrammar(labels, table, probabilities, lexicon)


def _symbol(node: Tree, parent: Tree) -> Symbol:
    if node.word is not None:
        return Symbol(node.label, parent.label, "tag")
    tags = (child.label for child in node.children if isinstance(child, Tree))
    forms = (_VERB_FORMS[tag] for tag in tags if tag in _VERB_FORMS)
    return Symbol(node.label, parent.label, next(forms, "") if node.label == "VP" else "")


def _binarised(symbol: Symbol, children: list[Symbol]) -> Iterator[tuple[Symbol, ...]]:
    """Split off one child at a time. Remembering only the last lets unseen rules be built."""
    for child in children[:-2]:
        rest = symbol._replace(parent="", after=child.label)
        yield symbol, child, rest
        symbol = rest
    yield (symbol, *children[-2:])
