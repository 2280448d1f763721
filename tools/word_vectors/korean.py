"""The Korean table's forms: morphemes, their inflections, chat words and negated phrases.

A form's vector is the sum of its morphemes' vectors, averaged over the ways to analyse it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import sparse

from gallae.features.word_table import Spelling
from word_vectors import fitting, teachers
from word_vectors.fitting import Draft, cost_of, unit

TEACHER = "paraphrase-multilingual-mpnet-base-v2"
# The teacher reads this many of the commonest morphemes. The rest are regressed on Kiwi's vectors.
_TAUGHT = 26_000
_VERBS = ("VV", "VA", "VX", "XSV", "XSA", "VCP", "VCN")
_BOUND = ("J", "E", "XS", "VCP")
_CONTENT = ("NN", "VV", "VA", "MA", "XR", "IC", "NP", "NR", "MM")
# The endings that merge with a stem's last syllable, and the share of a stem's uses that each has.
_MERGING = {"ᆫ/ETM": 0.15, "ᆯ/ETM": 0.08, "어/EC": 0.2, "었/EP": 0.15, "ᆷ/ETN": 0.02, "ᆸ니다/EF": 0.02}
_ALLOMORPHS = {"를": "을", "가": "이", "는": "은", "와": "과", "로": "으로", "았": "었", "였": "었"}
_ONSETS = {"은": "ᆫ", "는": "ᆫ", "을": "ᆯ", "음": "ᆷ", "습": "ᆸ", "읍": "ᆸ", "아": "어", "으": ""}
# Vowels and final consonants that sound alike, by their numbers within a syllable.
_VOWEL_SLIPS = {1: 5, 5: 1, 7: 5, 10: 11, 11: 10, 15: 10}
_FINAL_SLIPS = {20: 19, 18: 17, 6: 4, 2: 1}
_NEGATED = -0.8

# A morpheme's number, or -1 to negate the form's polarity.
Analysis = tuple[int, ...]


class Forms:
    """How often each analysis is written in each way, at a word's start and inside one."""

    def __init__(self, morphemes: list[teachers.Morpheme]) -> None:
        self.morphemes = morphemes
        self.numbers: dict[tuple[str, str], int] = {}
        for number, (form, tag) in enumerate(morphemes):
            self.numbers.setdefault((form, tag.partition("-")[0]), number)
        self.uses: dict[tuple[str, bool], Counter[Analysis]] = defaultdict(Counter)

    def number(self, form: str, tag: str) -> int | None:
        """Kiwi has a vector for only one of each ending's and particle's shapes."""
        shapes = [form]
        if tag.startswith(_BOUND) and form:
            shapes += [_ALLOMORPHS.get(form, form), _ONSETS.get(form[0], form[0]) + form[1:]]
        known = (self.numbers.get((shape, tag.partition("-")[0])) for shape in shapes)
        return min((number for number in known if number is not None), default=None)

    def add(self, text: str, analysis: Analysis, share: float, bound: bool) -> None:
        if re.fullmatch("[가-힣ㄱ-ㅣ][가-힣ㄱ-ㅣ ]*", text):
            self.uses[text, True][analysis] += share if bound else share / 5
            self.uses[text, False][analysis] += share / 300 if bound else share

    def analyse(self, text: str) -> Analysis:
        found = (self.number(token.form, token.tag) for token in teachers.kiwi().tokenize(text))
        return tuple(number for number in found if number is not None)

    def inflections(self, stem: int) -> Iterator[tuple[str, Analysis, float]]:
        form, tag = self.morphemes[stem]
        yield form, (stem,), 0.5
        for name, share in _MERGING.items() if tag.startswith(_VERBS) else ():
            ending, kind = name.split("/")
            text = teachers.kiwi().join([(form, tag), (ending, kind)], lm_search=False)
            if not text.startswith(form):
                yield text.removesuffix("니다"), (stem, self.numbers[ending, kind]), share


def _share(number: int) -> float:
    """Zipf's law. Kiwi's first 96 morphemes are placeholders."""
    return 0.1 / max(number - 90, 6)


def _add_morphemes(forms: Forms) -> None:
    for number, (form, tag) in enumerate(forms.morphemes):
        bound = tag.startswith(_BOUND)
        for text, analysis, share in forms.inflections(number) if form else ():
            if number < 30_000 or len(analysis) == 1:
                forms.add(text, analysis, share * _share(number), bound)
        if tag[0] == "E" and form:
            shapes = [
                full + form[len(own) :] for full, own in _ONSETS.items() if form.startswith(own)
            ]
            # What is left of an ending whose first letter merged with the stem.
            shapes += [form[1:]] * (form[0] in "ᆫᆯᆷᆸ어")
            for shape in shapes:
                forms.add(shape, (number,), _share(number) / 8, True)


def _add_whole_verbs(forms: Forms) -> None:
    """The commonest verbs with each common ending, where the syllables alone would mislead."""
    numbered = [
        (n, *morpheme) for n, morpheme in enumerate(forms.morphemes[:7000]) if morpheme.form
    ]
    verbs = [each for each in numbered if each[2].startswith(_VERBS)][:40]
    for stem, form, tag in verbs:
        for ending, *name in (each for each in numbered if each[2] == "EF"):
            text = teachers.kiwi().join([(form, tag), tuple(name)], lm_search=False)
            forms.add(
                text, (stem, ending), 30 * _share(stem) * _share(ending), tag.startswith(_BOUND)
            )


def _add_corpus(forms: Forms, sentences: list[str]) -> None:
    """Morphemes that share a syllable make one form."""
    seen: Counter[tuple[str, bool, Analysis]] = Counter()
    for text, tokens in zip(sentences, teachers.kiwi().tokenize(sentences), strict=True):
        spans: list[tuple[int, int, list[int | None]]] = []
        for token in tokens:
            number = forms.number(token.form, token.tag)
            if spans and (token.start < spans[-1][1] or not token.len):
                spans[-1] = spans[-1][0], max(spans[-1][1], token.end), [*spans[-1][2], number]
            else:
                spans.append((token.start, token.end, [number]))
        for start, stop, numbers in spans:
            known = tuple(number for number in numbers if number is not None)
            if len(known) == len(numbers) and re.fullmatch("[가-힣]+", text[start:stop]):
                seen[text[start:stop], "가" <= text[start - 1 : start] <= "힣", known] += 1
    total = seen.total()
    for (text, inside, analysis), count in seen.items():
        forms.uses[text, inside][analysis] += count / total / 2


def _add_negations(forms: Forms, polarity: np.ndarray) -> None:
    no, without, neither = (forms.numbers[n] for n in (("안", "MAG"), ("없", "VA"), ("않", "VX")))
    for number in np.flatnonzero(np.abs(polarity[:20_000]) >= 0.5).tolist():
        form, tag = forms.morphemes[number]
        # Likelier than life, or 안 and the whole verb after it would win.
        share = _share(number)
        phrases = []
        if tag.startswith(_VERBS):
            for text, analysis, _ in forms.inflections(number):
                phrases.append(([f"안{text}", f"안 {text}"], (no, *analysis)))
        elif tag == "NNG":
            texts = [f"{form}{p}{gap}없" for p in ("", *"이가도은는") for gap in ("", " ")]
            phrases.append((texts, (number, without)))
        if tag.startswith((*_VERBS, "NNG", "XR")):
            stem = form if tag.startswith(_VERBS) else form + "하"
            tails = [f"{a}{gap}않" for a in ("지", "지도", "지는", "진") for gap in ("", " ")]
            phrases.append(([stem + tail for tail in tails], (number, neither)))
        for texts, analysis in phrases:
            for text in texts:
                forms.add(text, (*analysis, -1), share, False)


def _misspellings(text: str) -> Iterator[str]:
    for place, syllable in enumerate(text):
        if "가" <= syllable <= "힣":
            vowel, final = divmod((ord(syllable) - ord("가")) % 588, 28)
            moves = (
                28 * (_VOWEL_SLIPS.get(vowel, vowel) - vowel),
                _FINAL_SLIPS.get(final, final) - final,
            )
            for move in filter(None, moves):
                yield text[:place] + chr(ord(syllable) + move) + text[place + 1 :]


def _rows(forms: Forms) -> tuple[list[Spelling], list[dict[Analysis, float]]]:
    """Forms that nearly always have one analysis share its row."""
    rows: dict[object, int] = {}
    spellings, mixtures = [], []
    for (text, inside), uses in sorted(forms.uses.items(), key=lambda item: -item[1].total()):
        total = uses.total()
        likely = {analysis: use / total for analysis, use in uses.most_common() if use > total / 8}
        likely = likely or {uses.most_common(1)[0][0]: 1.0}
        if (row := rows.setdefault(tuple(likely), len(rows))) == len(mixtures):
            mixtures.append({each: share / sum(likely.values()) for each, share in likely.items()})
        spellings.append(Spelling(text, inside, row, cost_of(total)))
    slips = [
        Spelling(slip, inside, row, cost + 16)
        for text, inside, row, cost in spellings
        if cost <= 48 and " " not in text
        for slip in _misspellings(text)
        if (slip, inside) not in forms.uses
    ]
    return spellings + slips, mixtures


def citations(morphemes: list[teachers.Morpheme]) -> dict[int, str]:
    """The content words that the teacher reads, as a dictionary would list them."""
    return {
        number: form + {"VV": "다", "VA": "다", "XR": "하다"}.get(tag[:2], "")
        for number, (form, tag) in enumerate(morphemes[:_TAUGHT])
        if form and tag.startswith(_CONTENT)
    }


def draft(data: Path) -> Draft:
    morphemes, raw = teachers.kiwi_vectors()
    lists, sentences = fitting.word_lists("ko"), teachers.korean_sentences(data)
    forms, cited = Forms(morphemes), citations(morphemes)
    topics = fitting.whitened(raw, raw.shape[1])
    words = unit(teachers.encode(TEACHER, list(cited.values())))
    to_axes = fitting.whitening(words, 256)
    meanings = unit((words - words.mean(0)) @ to_axes)
    meanings = fitting.completed(meanings, np.array(list(cited)), topics)

    content = {m.form: n for n, m in reversed([*enumerate(morphemes)]) if m.tag[:2] in _CONTENT}
    both = np.hstack([topics, meanings])
    axes = {
        name: fitting.spread_axis(fitting.seeds_of(seeds, content), both)
        for name, seeds in lists["axes"].items()
    }
    for name, text in lists["moods"].items():
        axes[name] = np.zeros(len(morphemes), np.float32)
        axes[name][list({forms.number(*each.split("/")) for each in text.split()} - {None})] = 1

    _add_morphemes(forms)
    _add_whole_verbs(forms)
    _add_corpus(forms, sentences)
    _add_negations(forms, axes["polarity"])
    for gloss, text in lists["glosses"].items():
        meant = tuple(n for n in forms.analyse(gloss) if morphemes[n].tag[0] != "E")
        for word in text.split():
            forms.add(word.replace("_", " "), meant, 2e-5, False)
    spellings, mixtures = _rows(forms)

    cells = [
        (share, row, number, _NEGATED if -1 in analysis else 1)
        for row, mixture in enumerate(mixtures)
        for analysis, share in mixture.items()
        for number in analysis
        if number >= 0
    ]
    shares, rows, numbers, signs = map(np.array, zip(*cells, strict=True))
    # Particles and endings count half, or texts would group by their manners before their matter.
    minor = np.array([not morphemes[number].tag.startswith(_CONTENT) for number in numbers])

    def mixed(weights: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        shape = len(mixtures), len(morphemes)
        return sparse.csr_matrix((weights.astype(np.float32), (rows, numbers)), shape) @ vectors

    plain = shares * np.where(minor | (signs < 0), 0.5, 1)
    targets = unit(teachers.encode(TEACHER, sentences))
    targets = unit((targets - targets.mean(0)) @ to_axes)
    blocks = {
        "topics": mixed(plain, topics),
        "words": mixed(plain, meanings),
        "polarity": mixed(shares * signs, axes.pop("polarity")[:, None]),
        "abuse": mixed(shares, axes.pop("abuse")[:, None]),
        "moods": mixed(shares, np.column_stack(list(axes.values()))),
    }
    blocks["meanings"] = fitting.fitted_to_sentences(blocks["words"], spellings, sentences, targets)
    return Draft(spellings, blocks)
