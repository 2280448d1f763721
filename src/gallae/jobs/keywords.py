"""Keywords: the weightiest terms of each text, or those that set a group of texts apart."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gallae.evaluation.splits import group_ids
from gallae.features.checks import check_whole
from gallae.features.ngrams import LETTER_UNITS
from gallae.files.formats.frames import is_frame
from gallae.files.tables.writing import write_table
from gallae.jobs.job import Job
from gallae.jobs.outputs import check_outputs
from gallae.jobs.vectorizing import VectorSettings
from gallae.runtime.errors import GallaeTypeError, GallaeValueError
from gallae.runtime.messages import Message
from gallae.sheets.columns import LabelNeed
from gallae.sheets.sheet import Sheet
from gallae.text.masking import without_details
from gallae.text.packing import is_missing
from gallae.text.sentences import has_hangul
from gallae.text.words import BOUND_NOUNS, stop_word_list

# From this share of texts with Hangul, keywords are nouns, which Kiwi parts from their particles.
_KOREAN_SHARE = 0.05
# A classifier can use negations, but they name no subject.
_NEGATIONS = """
no nor not t cannot aren couldn didn doesn don hadn hasn haven isn shouldn wasn weren wouldn
"""
_COLUMNS = ("rank", "term", "weight")


class Keyword(NamedTuple):
    term: str
    weight: float


class KeywordLists(NamedTuple):
    """A list of keywords for each document or group, and the columns that name those."""

    names: dict[str, list[Any]]
    lists: list[list[Keyword]]

    def entries(self) -> Iterator[tuple[tuple[Any, ...], list[Keyword]]]:
        return zip(zip(*self.names.values(), strict=True), self.lists, strict=True)


def run_keywords(job: Job, settings: Mapping[str, Any], by: Any, top: int) -> KeywordLists:
    """``by`` has a value for each text or, beside a table, may name one of its columns."""
    check_whole("top", top, 1)
    VectorSettings.of(settings)  # a misspelt name is refused before the reading
    check_outputs(job, table=(job.output, _COLUMNS))
    with job.running():
        sheet = job.read(LabelNeed.NONE)
        texts = sheet.texts
        if sheet.parts and isinstance(by, str):
            by = sheet.column(by)
        groups = None if by is None else _groups(by, len(texts))
        # A group's keywords go into reports, whereas a text's own stay beside that text.
        masked = groups is not None and job.options.mask
        texts = without_details(texts) if masked else texts
        space, counts = VectorSettings.of(_defaults(texts, settings) | {**settings}).learn(texts)
        weights = space.weigh(counts, texts, queries=False)
    if groups is not None:
        names, weights = {"group": [*dict.fromkeys(groups)]}, _contrast(weights, group_ids(groups))
    else:
        names = sheet.place_columns()
    lists = _strongest(weights, np.array([*space.columns], object), 2 * top if masked else top)
    if masked:
        from gallae.analysis.quotes import personal_terms

        hidden = personal_terms((x.term for terms in lists for x in terms), sheet.texts)
        lists = [[x for x in terms if x.term not in hidden][:top] for terms in lists]
    found = KeywordLists(names, lists)
    if job.output is not None:
        # A document without terms keeps one row.
        table = (
            [*key, *cells]
            for key, terms in found.entries()
            for cells in [[rank, *term] for rank, term in enumerate(terms, 1)] or [[None] * 3]
        )
        write_table(job.output, [*names, *_COLUMNS], table, job.raw)
    return found


def keywords(texts: Any, by: Iterable[Any] | None = None, *, top: int = 10, **settings: Any) -> Any:
    """The ``top`` terms of each text, as lists of ``Keyword(term, weight)``.

    With ``by``, a value for each text, the result maps each value to the terms whose mean weight
    in its texts most exceeds that in the others. ``settings`` are those of ``Vectorizer``. With a
    data frame in place of the texts, ``text`` and ``by`` name its columns. A group's
    terms hold no personal details, unless ``mask=False``.
    """
    own = {name: settings.pop(name, None) for name in ("text", "mask")}
    job = Job.of(texts if is_frame(texts) else Sheet(texts), **own)
    names, lists = run_keywords(job, settings, by, top)
    return lists if by is None else dict(zip(names["group"], lists, strict=True))


def _defaults(texts: list[str], settings: Mapping[str, Any]) -> dict[str, Any]:
    # Under this weighting no term weighs 0, so one text alone has keywords too.
    defaults: dict[str, Any] = {"ngram_range": (1, 1), "weighting": "sklearn-sublinear"}
    analyzer = settings.get("analyzer", "word")
    if callable(analyzer) or settings.get("tokenizer") or analyzer in (*LETTER_UNITS, "pair"):
        return defaults
    korean = sum(map(has_hangul, texts)) > _KOREAN_SHARE * len(texts)
    defaults["stop_words"] = (*stop_word_list("both"), *BOUND_NOUNS.split(), *_NEGATIONS.split())
    # A lemma is free of its particle also where the two share a syllable, as in 영환데.
    return defaults | ({"analyzer": "lemma", "pos": ("NOUN", "PROPN")} if korean else {})


def _groups(by: Iterable[Any], rows: int) -> list[Hashable]:
    if isinstance(by, str | bytes) or not isinstance(by, Iterable):
        raise GallaeTypeError(
            Message("by is {by!r:.60}. Pass a list with a group for each text.", by=by)
        )
    values = [x.item() if isinstance(x, np.generic) else x for x in by]
    if len(values) != rows:
        raise GallaeValueError(
            Message(
                "There are {rows:,} texts but {values:,} values of by.",
                rows=rows,
                values=len(values),
            )
        )
    if not all(isinstance(value, Hashable) for value in values):
        raise GallaeTypeError(Message("by holds a list. Pass one string or number for each text."))
    return [None if is_missing(value) else value for value in values]


def _contrast(weights: sparse.csr_matrix, groups: np.ndarray) -> sparse.csr_matrix:
    """For each group, each of its terms' mean weight inside it, less the mean outside."""
    rows, sizes = len(groups), np.bincount(groups)
    sums = sparse.csr_matrix((np.ones(rows), (groups, np.arange(rows)))) @ weights
    inside = np.repeat(sizes, np.diff(sums.indptr))
    elsewhere = np.bincount(sums.indices, sums.data)[sums.indices] - sums.data
    sums.data = sums.data / inside - elsewhere / np.maximum(rows - inside, 1)
    return sums


def _strongest(weights: sparse.csr_matrix, terms: np.ndarray, top: int) -> list[list[Keyword]]:
    rows = np.repeat(np.arange(weights.shape[0]), np.diff(weights.indptr))
    values = weights.data.round(12)  # so that ties go by the alphabet, and not by rounding
    order = np.lexsort((weights.indices, -values, rows))
    kept = (np.arange(len(rows)) - weights.indptr[rows] < top) & (values[order] > 0)
    found = list(map(Keyword, terms[weights.indices[order[kept]]], values[order[kept]].tolist()))
    ends = np.searchsorted(rows[kept], np.arange(weights.shape[0] + 1))
    return [found[start:end] for start, end in pairwise(ends.tolist())]
