"""All the trees of a sentence, packed."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count

from gallae.runtime.errors import GallaeValueError
from gallae.syntax.ambiguity import Ambiguity, find_ambiguities
from gallae.syntax.chart import Chart
from gallae.syntax.failure import Failure, explain_failure
from gallae.syntax.limits import MAX_COUNT_DIGITS
from gallae.syntax.packing import Packer, tidy
from gallae.syntax.ranking import Ranking
from gallae.syntax.tree import Tree

_MAX_COUNT = 10**MAX_COUNT_DIGITS


class Forest:
    """The trees of one sentence. Iterating builds them one at a time, most probable first.

    ``cyclic`` is true if endlessly many more trees repeat a category over the same words.
    """

    def __init__(
        self, chart: Chart, words: Sequence[str], tags: Sequence[str] | None = None
    ) -> None:
        """With ``tags``, the chart was filled from those, and each word hangs below its tag."""
        packer = Packer(chart)
        self._root = packer.pack((chart.rules.start, 0, len(words)))
        self._nodes = packer.nodes if tags is None else list(map(tidy, packer.nodes))
        self._rules = chart.rules
        self._words = words
        self._tags = tags
        self.cyclic = packer.cyclic

    def count(self) -> int:
        """The exact number of trees, found without listing them."""
        if self._root is None:
            return 0
        counts: list[int] = []
        for node in self._nodes:
            counts.append(sum(math.prod([counts[p] for p in parts]) for _, parts in node.options))
            if counts[-1] >= _MAX_COUNT:
                raise GallaeValueError(
                    f"The number of trees passes the limit of {MAX_COUNT_DIGITS:,} digits. "
                    "Use a less ambiguous grammar."
                )
        return counts[self._root]

    def __bool__(self) -> bool:
        return self._root is not None

    def __iter__(self) -> Iterator[Tree]:
        if self._root is None:
            return
        leaves: Sequence[Tree | str] = self._words
        if self._tags is not None:
            leaves = [Tree(tag, [word]) for tag, word in zip(self._tags, self._words, strict=True)]
        ranking = Ranking(self._nodes)
        for rank in count():
            if (cost := ranking.cost(self._root, rank)) is None:
                return
            (tree,) = ranking.build(self._root, rank, leaves)
            assert isinstance(tree, Tree)
            if self._rules.probabilistic:
                tree.probability = math.exp(-cost)
            yield tree

    @cached_property
    def ambiguities(self) -> list[Ambiguity]:
        """Each place where the trees differ, shortest first."""
        return find_ambiguities(self._nodes, self._words, self._tags is not None) if self else []

    @cached_property
    def failure(self) -> Failure | None:
        """Why there is no tree, or None if there is one."""
        return None if self else explain_failure(self._rules, self._tags or self._words)

    def __repr__(self) -> str:
        return f"<Forest, count {self.count():,}>" if self else f"<Forest. {self.failure}>"
