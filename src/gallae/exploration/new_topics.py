"""The topics that a period has and earlier periods lacked. They need no model and no labels.

A period's rows are mixed with earlier ones, and each row's neighbours are found without regard to
its date. If nothing is new, a row's neighbours come from the period only as often as chance has it.
A new topic is a patch of rows whose neighbours do so far more often than they ever do when the
dates are shuffled.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from gallae.classify.neighborhoods import neighbor_graph, smoothed, unit
from gallae.exploration.naming import group_names, telling_phrases
from gallae.exploration.quotes import QuotedSentence, typical_quotes
from gallae.runtime.messages import Message
from gallae.runtime.reporter import progress, warn
from gallae.runtime.threads import one_blas_thread
from gallae.training.counted_texts import MOST_TEXTS, CountedTexts

# Only the start of a long text is read, and only the latest periods are searched.
_START, _MOST_PERIODS = 2000, 60
_FEWEST_ROWS = 20
# Topics are looked for in a sample: _OF_THE_LAST rows of the last period, and _OF_THE_OTHERS of all
# the other periods together, but at least _OF_EACH of each.
_OF_THE_LAST, _OF_THE_OTHERS, _OF_EACH = 2000, 9000, 300
# A period's sample is mixed with _EARLIER times as many earlier rows, within these limits.
_EARLIER, _FEWEST_EARLIER, _MOST_EARLIER = 4, 600, 4000
# A small topic has _SMALL_TOPIC of a period's rows. A neighbour's weight falls by a factor of e
# over that many ranks, kept within _REACH.
_SMALL_TOPIC, _REACH = 0.05, (5, 25)
_SHUFFLES = 200
# A patch is a set of linked rows that score high. These are the chances that shuffled dates would
# give as strong a patch, in the last period and in each other one.
_FALSE_LAST, _FALSE_OTHER = 0.1, 0.02
# A patch's strength is the mean score of this many of its best rows.
_CORE = 8
# A patch's rows score above the _UNUSUAL quantile of shuffled dates, and are linked through their
# _LINKS nearest neighbours.
_UNUSUAL, _LINKS = 0.99, 15
# A row belongs to the topic if its score reaches _OF_THE_BAR times what chance allows, or
# _OF_THE_STRENGTH times the patch's strength. Its _NEAREST neighbours must lean to the period too.
_OF_THE_BAR, _OF_THE_STRENGTH, _NEAREST = 1.5, 0.6, 6
# A topic is new if it was at most _LACKING times as common in the earlier periods, and
# _LACKING_LATELY times as common in the period just before.
_LACKING, _LACKING_LATELY = 0.2, 0.4
_FEWEST_TEXTS = 4
# Two topics are the same if the cosine between their rows reaches this share of that within each.
_SAME = 0.7
# A topic of the last period but one is still news if its share has since grown _GROWN times. A
# later row belongs to it if most of its _VOTERS nearest rows did.
_GROWN, _VOTERS = 1.5, 5


class NewTopic(NamedTuple):
    """``positions`` are among all the texts, and so are those of the ``quotes``.

    A topic that was already found in a period before, and has grown, began in ``since``.
    """

    period: int
    name: str
    phrases: list[str]
    positions: list[int]
    quotes: list[QuotedSentence]
    since: int | None = None


@one_blas_thread
def find_new_topics(texts: Sequence[str], periods: Sequence[int] | np.ndarray) -> list[NewTopic]:
    """The latest period's topics come first, and in each period the largest.

    ``periods`` numbers each text's period in the order of time, or is -1 if it has none.
    """
    if len(texts) > MOST_TEXTS:
        warn(
            Message(
                "New topics are looked for in up to {most:,} rows. Give the latest periods alone "
                "to see them.",
                most=MOST_TEXTS,
            )
        )
        return []
    counted = CountedTexts([text[:_START] for text in texts])
    periods = np.where(counted.places >= 0, periods, -1)
    # Rows are taken in an order that follows neither their dates nor the way the sheet is sorted.
    order = np.lexsort([periods, counted.places])[np.random.default_rng(0).permutation(len(texts))]
    order = order[periods[order] >= 0]
    numbers, sizes = np.unique(periods[order], return_counts=True)
    searched = numbers[(sizes >= _FEWEST_ROWS) & (sizes.cumsum() - sizes >= _FEWEST_ROWS)]
    searched = searched[::-1][:_MOST_PERIODS].tolist()
    found: list[NewTopic] = []
    for done, period in enumerate(searched):
        progress(Message("Looking for new topics"), done / len(searched))
        most = np.clip(_OF_THE_OTHERS // len(searched), _OF_EACH, _OF_THE_LAST)
        own = order[periods[order] == period]
        sample = own[: most if done else _OF_THE_LAST]
        earlier, lately = _earlier_rows(order, periods, period, len(sample))
        pool = counted.places[np.concatenate([sample, earlier])]
        ages = np.concatenate([np.zeros(len(sample), int), np.where(lately, 1, 2)])
        patches = list(_patches(counted, pool, ages, _FALSE_OTHER if done else _FALSE_LAST))
        if patches:
            members = _with_unsampled(counted, own, len(sample), patches)
            for topic in _described(counted, period, members, earlier):
                _add(counted, found, topic, searched[done - 1])
        for at, topic in enumerate(found if done == 1 else ()):
            if topic.period == period:
                taken = [row for each in found for row in each.positions]
                last = order[periods[order] == searched[0]]
                rows = np.setdiff1d(last[_like(counted, last, sample, topic.positions)], taken)
                if len(rows) / len(last) >= _GROWN * len(topic.positions) / len(own):
                    (grown,) = _described(counted, searched[0], [rows], earlier)
                    found[at] = grown._replace(since=period)
    return sorted(found, key=lambda topic: (-topic.period, -len(topic.positions)))


def _like(
    counted: CountedTexts, rows: np.ndarray, known: np.ndarray, members: list[int]
) -> np.ndarray:
    """Which ``rows`` lie among the ``members``, of all the ``known`` rows."""
    vectors, inside, votes = counted.subjects.vectors, np.isin(known, members), []
    columns = vectors[counted.places[known]].T
    for block in np.array_split(counted.places[rows], len(rows) // 4096 + 1):
        near = np.argpartition(-vectors[block] @ columns, _VOTERS)[:, :_VOTERS]
        votes.append(inside[near].mean(axis=1) * vectors[block].any(axis=1))
    return np.concatenate(votes) > 0.5


def _add(counted: CountedTexts, found: list[NewTopic], topic: NewTopic, following: int) -> None:
    """A topic that is found again in the ``following`` period is listed only there."""
    for at, later in enumerate(found):
        began = later.period if later.since is None else later.since
        if began == following > topic.period and _likeness(counted, topic, later) >= _SAME:
            found[at] = later._replace(since=topic.period)
            return
    found.append(topic)


def _likeness(counted: CountedTexts, *pair: NewTopic) -> float:
    """The mean cosine between two topics' texts, over that between different texts of one."""
    own = [counted.subjects.vectors[np.unique(counted.places[x.positions])] for x in pair]
    within = [(x.sum(0) @ x.sum(0) - (x * x).sum()) / max(len(x) ** 2 - len(x), 1) for x in own]
    return float(own[0].mean(0) @ own[1].mean(0) / max(within[0] * within[1], 1e-12) ** 0.5)


def _earlier_rows(
    order: np.ndarray, periods: np.ndarray, period: int, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """A sample of the earlier rows, and which are from the period just before. Some always are."""
    earlier = order[periods[order] < period]
    lately = periods[earlier] == periods[earlier].max()
    first = lately & (lately.cumsum() <= size)
    kept = np.argsort(~first, kind="stable")
    kept = kept[: np.clip(_EARLIER * size, _FEWEST_EARLIER, _MOST_EARLIER)]
    return earlier[kept], lately[kept]


def _patches(
    counted: CountedTexts, pool: np.ndarray, ages: np.ndarray, false_rate: float
) -> Iterator[np.ndarray]:
    """The places in ``pool`` of each new topic's rows.

    An age is 0 in the period, 1 in the period before, and 2 earlier still.
    """
    random = np.random.default_rng(0)
    # Copies of a text are equally near, and their order in the pool must not pick among them.
    mixed = random.permutation(len(pool))
    pool, ages = pool[mixed], ages[mixed]
    now = ages == 0
    reach = float(np.clip(_SMALL_TOPIC * now.sum(), *_REACH))
    space = counted.subjects
    near = _neighbors(space.vectors[pool], space.terms[pool], min(int(3 * reach), len(pool) - 1))
    dated = np.stack([now, *(random.permutation(now) for _ in range(_SHUFFLES))], axis=1)
    scores = novelty_scores(near, reach, dated)
    chance, scores = (scores * dated)[:, 1:], scores[:, 0]
    bar = np.quantile(np.sort(chance, axis=0)[-_CORE:].mean(axis=0), 1 - false_rate)
    unusual = np.flatnonzero(now & (scores > np.quantile(chance[dated[:, 1:]], _UNUSUAL)))
    links = _links(near[:, :_LINKS], np.ones(min(_LINKS, near.shape[1])))
    count, parts = connected_components(links[unusual][:, unusual], directed=False)
    # A row at the edge of a patch scores well too, but its very nearest neighbours are older.
    inside = now[near[:, :_NEAREST]].mean(axis=1) >= (1 + 2 * now.mean()) / 3
    for rows in (unusual[parts == part] for part in range(count)):
        strength = np.sort(scores[rows])[-_CORE:].sum() / _CORE
        belongs = inside & (scores >= min(_OF_THE_BAR * bar, _OF_THE_STRENGTH * strength))
        rows = rows[belongs[rows]]
        if strength > bar and len(np.unique(pool[rows])) >= _FEWEST_TEXTS:
            # The topic's heart is where the scores are high, whatever the dates of its rows.
            touching = np.isin(near[:, :_LINKS], rows).any(axis=1)
            if _was_lacking(ages[touching & (scores >= np.median(scores[rows]))], ages):
                yield mixed[rows]


def novelty_scores(near: np.ndarray, reach: float, dated: np.ndarray) -> np.ndarray:
    """A score for each row and column of ``dated``, which marks the rows of the period.

    A row's excess is how many standard deviations more of its neighbours are in the period than
    chance would put there. Its score is its neighbours' mean squared excess, in which only those
    of the period count. A lone row with odd neighbours therefore scores little.
    """
    weights, share = np.exp(-np.arange(near.shape[1]) / reach), float(dated[:, 0].mean())
    links, spread = _links(near, weights), np.sqrt(weights @ weights * share * (1 - share))
    excess = links @ (dated - np.float32(share)) / np.float32(spread)
    return links @ (dated * np.maximum(excess, 0) ** 2) / np.float32(weights.sum())


def _was_lacking(around: np.ndarray, ages: np.ndarray) -> bool:
    """Whether a topic whose rows have the ages ``around`` is new, and did not merely grow."""
    counts, sizes = np.bincount(around, minlength=3), np.bincount(ages, minlength=3)
    now, lately, earlier = counts[0] / sizes[0], counts[1] / sizes[1], counts[1:].sum()
    return bool(earlier / sizes[1:].sum() <= _LACKING * now and lately <= _LACKING_LATELY * now)


def _neighbors(vectors: np.ndarray, terms: sparse.csr_matrix, count: int) -> np.ndarray:
    """Each row's nearest others in order, by its terms and by its smoothed vector."""
    vectors = unit(vectors + 2 * smoothed(neighbor_graph(vectors, terms), vectors, 2))
    columns, found = terms.T.tocsr(), []
    for block in np.array_split(np.arange(len(vectors)), len(vectors) // 500 + 1):
        distances = -(vectors[block] @ vectors.T + (terms[block] @ columns).toarray())
        distances[np.arange(len(block)), block] = np.inf
        near = np.argpartition(distances, count - 1)[:, :count]
        ranks = np.argsort(np.take_along_axis(distances, near, 1), kind="stable")
        found.append(np.take_along_axis(near, ranks, 1))
    return np.concatenate(found)


def _links(near: np.ndarray, weights: np.ndarray) -> sparse.csr_matrix:
    values, starts = np.tile(weights, len(near)), np.arange(0, near.size + 1, near.shape[1])
    return sparse.csr_matrix((values, near.ravel(), starts), (len(near),) * 2, np.float32)


def _with_unsampled(
    counted: CountedTexts, own: np.ndarray, sampled: int, patches: list[np.ndarray]
) -> list[np.ndarray]:
    """Each topic's rows. A row that was not sampled goes with the nearest one that was."""
    topics = np.full(len(own), -1)
    for number, places in enumerate(patches):
        topics[places] = number
    vectors, rows = counted.subjects.vectors, counted.places[own]
    known = vectors[rows[:sampled]].T
    for start in range(sampled, len(own), 4096):
        cosines = vectors[rows[start : start + 4096]] @ known
        topics[start : start + 4096] = np.where(cosines.any(1), topics[cosines.argmax(1)], -1)
    return sorted((own[topics == number] for number in range(len(patches))), key=len, reverse=True)


def _described(
    counted: CountedTexts, period: int, members: list[np.ndarray], earlier: np.ndarray
) -> list[NewTopic]:
    bodies = [[counted.bodies[row] for row in counted.places[own]] for own in (*members, earlier)]
    phrases = telling_phrases(bodies)[:-1]
    quotes = [
        [QuotedSentence(int(own[at]), said) for at, said in typical_quotes(texts, telling)]
        for own, texts, telling in zip(members, bodies, phrases, strict=False)
    ]
    names = group_names(phrases, [own[0].sentence for own in quotes])
    return [
        NewTopic(period, name, telling, sorted(own.tolist()), said)
        for name, telling, own, said in zip(names, phrases, members, quotes, strict=True)
    ]
