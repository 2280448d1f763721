"""Each theme's tones and quotes, and the themes that come together."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from gallae.analysis.quotes import masked_quotes
from gallae.exploration.contrasts import beyond_chance
from gallae.exploration.findings import Findings
from gallae.exploration.shares import RowAnswers
from gallae.exploration.theme_findings import (
    FEWEST_SHARED,
    Theme,
    ThemeFindings,
    ThemePair,
    ThemeTone,
)
from gallae.files.tables.tones import polarity, split_tone
from gallae.model.answers import excerpt, supporting_clauses
from gallae.model.classifier import Classifier
from gallae.sheets.levels import PATH_SEPARATOR

_QUOTES, _CANDIDATES, _LONGEST_QUOTE = 2, 8, 140
# People's labels bear a pair out if chance would give as many shared rows this seldom.
_BORNE_OUT = 0.05


def find_themes(
    found: Findings, classifier: Classifier, texts: list[str], masked: bool
) -> ThemeFindings:
    classes, quotes = found.classes, _quotes(found, classifier, texts, masked)
    columns, themes = found.by_size(classes.top), []
    for column in columns:
        words = {x: split_tone(classes.names[x])[1] for x in classes.under(column) or [column]}
        tones = [ThemeTone(x, word, polarity(word), quotes.get(x, [])) for x, word in words.items()]
        themes.append(Theme(column, sorted(tones, key=lambda tone: -(tone.sign or 0))))
    mentions = found.answers.in_sheet @ classes.adding[:, columns] > 0
    under: dict[str, list[int]] = {}
    for place, column in enumerate(columns):
        if len(path := str(classes.names[column]).split(PATH_SEPARATOR)) > 1:
            under.setdefault(path[0], []).append(place)
    branches = {name: int(mentions[:, own].any(axis=1).sum()) for name, own in under.items()}
    by_people = _labelled_by_people(found.answers, classifier) @ classes.adding[:, columns] > 0
    return ThemeFindings(themes, theme_pairs(mentions, by_people, columns), branches)


def theme_pairs(
    mentions: np.ndarray, by_people: np.ndarray, columns: Sequence[int]
) -> list[ThemePair]:
    """The pairs of themes that share more of the sheet's rows than chance explains.

    A model that is unsure between two themes often gives a row both. So the rows that people
    labelled, whose mentions are ``by_people``, must show the pair as well.
    """
    first, second = np.triu_indices(len(columns), 1)
    both, expected, chances = _overlaps(mentions, first, second)
    chances[both < FEWEST_SHARED] = 0.5
    clear = beyond_chance(special.ndtri(chances.clip(1e-300, 0.5)))
    clear &= _overlaps(by_people, first, second)[2] <= _BORNE_OUT
    pairs = [
        ThemePair(columns[first[n]], columns[second[n]], int(both[n]), expected[n])
        for n in np.flatnonzero(clear)
    ]
    return sorted(pairs, key=lambda pair: pair.expected - pair.rows)


def _overlaps(
    mentions: np.ndarray, first: np.ndarray, second: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair's shared rows, the number expected by chance, and Fisher's one-sided p-value.

    Only the rows that have any theme count.
    """
    from scipy.stats import hypergeom  # slow to import

    mentions = mentions[mentions.any(axis=1)].astype(np.float64)
    together, size = mentions.T @ mentions, max(len(mentions), 1)
    both, counts = together[first, second], together.diagonal()
    expected = counts[first] * counts[second] / size
    # One shared row proves nothing, and skipping those spares most of the tests.
    chances, more = np.full(len(both), 0.5), (both > 1) & (both > expected)
    chances[more] = hypergeom.sf(both[more] - 1, size, counts[first[more]], counts[second[more]])
    return both, expected, chances


def _labelled_by_people(answers: RowAnswers, classifier: Classifier) -> np.ndarray:
    """The classes of the sheet's labelled rows, or of the model's own if it kept more of them."""
    rows, sample = answers.in_sheet[answers.labelled], classifier.sample
    if sample is None or len(sample.truth) <= len(rows):
        return rows
    own = classifier.labels.members(sample.truth)
    return np.pad(own, ((0, 0), (0, rows.shape[1] - own.shape[1])))


def _quotes(
    found: Findings, classifier: Classifier, texts: list[str], masked: bool
) -> dict[int, list[str]]:
    """For each of the model's labels, its clause in people's rows, or else in the surest ones."""
    answers, size, wanted = found.answers, len(classifier.labels), []
    for label in range(size):
        rows = np.flatnonzero(answers.in_sheet[:, label])
        ranks = answers.probabilities[rows, label] + answers.labelled[rows]
        best = rows[np.argsort(-ranks, kind="stable")[: _CANDIDATES if size < 150 else _QUOTES]]
        wanted += [(label, texts[at]) for at in found.counted[best].tolist()]
    labels, own = [label for label, _ in wanted], [text for _, text in wanted]
    # What gives a name away may stand in another clause, so the whole text is masked.
    own = masked_quotes(own) if masked else own
    said = supporting_clauses(classifier, own, np.array(labels, int)[:, None] == np.arange(size))
    quotes: dict[int, dict[str, None]] = {}
    for label, clauses in zip(labels, said, strict=True):
        clause = " ".join(clauses[classifier.labels[label]].split())
        quotes.setdefault(label, {})[excerpt(clause, _LONGEST_QUOTE)] = None
    return {label: list(filter(None, each))[:_QUOTES] for label, each in quotes.items()}
