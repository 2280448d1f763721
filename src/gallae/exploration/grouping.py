"""Groups of similar texts: k-means on vectors that were smoothed over each text's neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gallae.classify.neighborhoods import k_means, one_hot, smoothed, unit
from gallae.exploration.naming import group_names, telling_phrases
from gallae.exploration.quotes import typical_quotes
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.reporter import progress, warn
from gallae.training.counted_texts import CountedTexts

MOST_GROUPS = 500
EXAMPLES = 5

_TRIED_SIZES = (2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30)
# This is the most broad groups, unless more are asked for, and the most subgroups in each.
_MOST_AT_A_LEVEL = 8
# gallae takes the largest number of groups whose modularity reaches this share of the best, since
# groups are easier to merge than to split.
_NEARLY_BEST = 0.97
# The least sure _UNKNOWN_SHARE of the texts count as unknown to the model. So do any others of
# which it is _UNUSUAL less sure than usual.
_UNKNOWN_SHARE, _UNUSUAL = 0.1, 0.3


class NameProposal(NamedTuple):
    """What a language model would call a group. It is no name until a person accepts it."""

    name: str
    description: str


@dataclass(frozen=True, repr=False)
class Discovery:
    """``groups`` has a number for each text, and the other lists have an entry for each group.

    A text is in group -1 if it is blank, or if a model was given and knows texts like it.
    ``confidence`` is that model's mean confidence in each group. ``quotes`` are typical sentences.

    ``subgroups`` are the narrow groups into which these open. Each has one of ``parents``.
    If clauses were grouped, ``groups`` has a number for each, and ``owners`` that of its text.
    """

    groups: list[int]
    names: list[str]
    sizes: list[int]
    phrases: list[list[str]]
    examples: list[list[str]]
    confidence: list[float] | None = None
    #: The positions of the examples among the texts.
    example_rows: list[list[int]] = field(default_factory=list)
    quotes: list[list[str]] = field(default_factory=list)
    subgroups: "Discovery | None" = None
    parents: list[int] = field(default_factory=list)
    owners: list[int] | None = None
    #: If a language model was asked, its proposal for each group, or None where it had none.
    proposals: list[NameProposal | None] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"<{len(self.names)} groups of {sum(self.sizes):,} texts>"

    def accepted(self, taken: Sequence[str] = ()) -> "Discovery":
        """The same groups under the names that were proposed, wherever those are free."""
        proposed = self.proposals or [None] * len(self.names)
        choices = [
            [x.name, own] if x else [own] for x, own in zip(proposed, self.names, strict=True)
        ]
        names = group_names(choices, self.names, taken)
        return replace(
            self, names=names, subgroups=self.subgroups and self.subgroups.accepted(names)
        )

    def summary(self) -> list[dict[str, Any]]:
        """One dictionary for each group, which holds those of its ``subgroups`` if it has any."""
        found: list[dict[str, Any]] = [
            {
                "group": number,
                "name": name,
                "size": self.sizes[number],
                "phrases": self.phrases[number],
                "examples": self.examples[number],
                "quotes": self.quotes[number],
            }
            | ({"confidence": self.confidence[number]} if self.confidence else {})
            for number, name in enumerate(self.names)
        ]
        for own, proposal in zip(found, self.proposals, strict=False):
            own["proposal"] = proposal and proposal._asdict()
        if self.subgroups is not None:
            for parent, own in zip(self.subgroups.parents, self.subgroups.summary(), strict=True):
                found[parent].setdefault("subgroups", []).append(own)
        return found


def check_groups(groups: Any) -> None:
    whole = isinstance(groups, int | np.integer) and not isinstance(groups, bool)
    if groups is not None and not (whole and 1 <= groups <= MOST_GROUPS):
        raise GallaeValueError(
            Message(
                "groups is {groups!r}. Give a whole number from 1 to {most}, or leave it out.",
                groups=groups,
                most=MOST_GROUPS,
            )
        )


def find_groups(
    counted: CountedTexts,
    groups: int | None = None,
    *,
    among: Sequence[int] | None = None,
    seed: int = 0,
    subgroups: bool = False,
) -> Discovery:
    """Group the texts, or those at the positions ``among``. The largest group comes first."""
    rows = np.arange(len(counted))
    if among is not None:
        rows = np.intersect1d(rows, counted.places[list(among)])
    if not len(rows):
        raise GallaeValueError(Message("No row has a text. Name the column of texts with --text."))
    check_groups(groups)
    if groups is not None and groups > len(rows):
        raise GallaeValueError(
            Message(
                "{groups:,} groups were asked for, but there are only {texts:,} different texts. "
                "Ask for fewer.",
                groups=groups,
                texts=len(rows),
            )
        )
    clusters = _cluster(counted, rows, groups, seed, few=subgroups)
    found = _described(counted, [_largest_first(counted, rows, clusters)])
    if not subgroups:
        return found
    numbers = np.array(found.groups)[counted.first]
    families = [
        _largest_first(counted, own, _cluster(counted, own, None, seed, few=True))
        for own in (np.flatnonzero(numbers == number) for number in range(len(found.names)))
    ]
    parents = [number for number, family in enumerate(families) for _ in family]
    narrow = _described(counted, families, taken=found.names)
    return replace(found, subgroups=replace(narrow, parents=parents))


def find_unknown_groups(
    counted: CountedTexts,
    confidence: np.ndarray,
    usual: float | None,
    groups: int | None = None,
    seed: int = 0,
) -> Discovery:
    """Group the texts around which a model has far less ``confidence`` than is ``usual`` for it.

    One unsure text may just lie between two classes. A new kind of text shows as a whole
    neighbourhood of them. The group that the model knows least comes first.
    """
    check_groups(groups)
    rows = np.empty(0, np.int64)
    if len(counted):
        around = smoothed(counted.subjects.graph, confidence[:, None], 2)[:, 0]
        usual = float(confidence.mean()) if usual is None else usual
        limit = max(float(np.quantile(around, _UNKNOWN_SHARE)), (1 - _UNUSUAL) * usual)
        rows = np.flatnonzero((around <= min(limit, 0.95 * usual)) & (confidence < 1))
    if not len(rows):
        return Discovery([-1] * len(counted.given), [], [], [], [], [])
    clusters = _cluster(counted, rows, groups and min(groups, len(rows)), seed)
    sizes = np.bincount(clusters)
    # A few odd texts are less of a finding than many, so small groups are drawn to the limit.
    doubts = np.bincount(clusters, limit - around[rows]) / (sizes + 5)
    members = [rows[clusters == number] for number in np.argsort(-doubts, kind="stable")]
    found = _described(counted, [members], rest=np.setdiff1d(np.arange(len(counted)), rows))
    return replace(found, confidence=[float(confidence[own].mean()) for own in members])


def modularity(graph: sparse.csr_matrix, clusters: np.ndarray) -> float:
    """Newman's measure: the share of links inside clusters, less what chance would put there."""
    members = one_hot(clusters, clusters.max() + 1)
    between = (members.T @ graph @ members).toarray() / graph.sum()
    return float(np.trace(between) - (between.sum(axis=0) ** 2).sum())


def _cluster(
    counted: CountedTexts, rows: np.ndarray, groups: int | None, seed: int, few: bool = False
) -> np.ndarray:
    """A cluster for each row, numbered from 0 with none empty."""
    links = counted.subjects.graph[rows]
    vectors = smoothed(links, counted.subjects.smooth, 1)
    vectors = unit(vectors - vectors.mean(axis=0))
    progress(Message("Grouping the texts"))
    size = groups or _choose_size(vectors, links[:, rows], seed, few)
    starts = int(np.clip(1_000_000 // (size * min(len(rows), 12_000)), 1, 8))
    clusters = np.unique(k_means(vectors, size, seed, starts=starts)[0], return_inverse=True)[1]
    if groups and clusters.max() + 1 < groups:
        warn(
            Message(
                "The texts are too alike to make {groups:,} groups, so there are {found:,}.",
                groups=groups,
                found=int(clusters.max()) + 1,
            )
        )
    return clusters


def _choose_size(vectors: np.ndarray, graph: sparse.csr_matrix, seed: int, few: bool) -> int:
    most = np.clip(len(vectors) / 10, 2, _MOST_AT_A_LEVEL if few else None)
    sizes = [size for size in _TRIED_SIZES if size <= most]
    if len(vectors) < 4:
        return 1
    graph = graph - sparse.diags(graph.diagonal()) + 1e-6 * sparse.identity(len(vectors))
    sample = vectors[:4000]
    scores = []
    for size in sizes:
        centres = k_means(sample, size, seed, rounds=15, starts=1 if len(sample) > 1000 else 4)[1]
        scores.append(modularity(graph, (vectors @ centres.T).argmax(axis=1)))
    enough = max(scores) - (1 - _NEARLY_BEST) * abs(max(scores))
    return max(size for size, score in zip(sizes, scores, strict=True) if score >= enough)


def _largest_first(
    counted: CountedTexts, rows: np.ndarray, clusters: np.ndarray
) -> list[np.ndarray]:
    sizes = np.bincount(clusters, counted.copies[rows])
    return [rows[clusters == number] for number in np.argsort(-sizes, kind="stable")]


def _described(
    counted: CountedTexts,
    families: list[list[np.ndarray]],
    rest: np.ndarray | None = None,
    taken: Sequence[str] = (),
) -> Discovery:
    """A group's phrases tell it from the others of its family, and from the ``rest``."""
    progress(Message("Naming the groups"))

    def bodies(rows: np.ndarray) -> list[str]:
        return [counted.bodies[row] for row in rows.tolist()]

    phrases: list[list[str]] = []
    for family in families:
        compared = family if rest is None else [*family, rest]
        phrases += telling_phrases(list(map(bodies, compared)), 1 / len(families))[: len(family)]
    members = [own for family in families for own in family]
    numbers = np.full(len(counted) + 1, -1)
    for number, own in enumerate(members):
        numbers[own] = number
    typical = [_typical(counted, own) for own in members]
    quotes = [
        [quote.sentence for quote in typical_quotes(bodies(own), telling, EXAMPLES)]
        for own, telling in zip(members, phrases, strict=True)
    ]
    return Discovery(
        numbers[counted.places].tolist(),
        group_names(phrases, [own[0] for own in quotes], taken),
        [int(counted.copies[own].sum()) for own in members],
        phrases,
        [[counted.texts[row] for row in own] for own in typical],
        example_rows=[counted.first[own].tolist() for own in typical],
        quotes=quotes,
    )


def _typical(counted: CountedTexts, rows: np.ndarray) -> list[int]:
    """Rows near the group's centre, but not near each other."""
    vectors = counted.subjects.vectors[rows]
    centre = unit(vectors.mean(axis=0, keepdims=True))[0]
    worth, nearest = vectors @ centre, np.zeros(len(rows))
    chosen = []
    for _ in range(min(EXAMPLES, len(rows))):
        best = int((worth - 0.5 * nearest).argmax())
        chosen.append(int(rows[best]))
        worth[best] = -np.inf
        nearest = np.maximum(nearest, vectors @ vectors[best])
    return chosen
