"""English sentences: their words, parts of speech, stems and lemmas."""

import re
from collections import defaultdict

from gallae.tagging.lemmatizer import lemma
from gallae.text.cleaning import EMOJI, HANGUL, LATIN, plain
from gallae.text.tokens import EMOTICON, token_ranges
from gallae.text.words import TaggedSentence, Word, stems

_FACE = re.compile(f"{EMOJI}|{EMOTICON}|[ㄱ-ㅣ]+")
_LATIN = re.compile(f"[{LATIN}]")
_OTHER_SCRIPT = re.compile(rf"[^\W\d_{LATIN}{HANGUL}]")


def _is_foreign(text: str) -> bool:
    return not text.isascii() and bool(_OTHER_SCRIPT.search(text)) and not _LATIN.search(text)


def _tags(word: str, joined: str) -> tuple[str, str]:
    # The tagger's corpus has no emoji and no other scripts, so it could only guess at them.
    if not word.isascii():
        if _FACE.fullmatch(word):
            return "SYM", "NFP"
        if _is_foreign(word):
            return "X", "FW"
    pos, _, tag = joined.partition("|")
    return pos, tag


def english_tags(sentences: list[list[str]]) -> list[list[tuple[str, str]]]:
    """The universal tag and the Penn Treebank tag of each word."""
    if not any(sentences):
        return [[] for _ in sentences]
    # Imported here, so that terms which need no tags need no compiled kernels either.
    from gallae.tagging.tagger import bundled_tagger

    tagged = bundled_tagger("en_pos").tag(sentences)
    return [list(map(_tags, words, tags)) for words, tags in zip(sentences, tagged, strict=True)]


def tag_chances(words: list[str], temperature: float) -> list[dict[str, float]]:
    """For each word of one sentence, the tagger's probability of each Penn Treebank tag."""
    from gallae.tagging.batch import pack
    from gallae.tagging.crf import CRF
    from gallae.tagging.tagger import bundled_tagger

    tagger = bundled_tagger("en_pos")
    assert isinstance(tagger._model, CRF)
    rows = tagger._model.chances(pack([words]), len(tagger.tags), temperature).tolist()
    chances: list[dict[str, float]] = [defaultdict(float) for _ in words]
    for word, row, totals in zip(words, rows, chances, strict=True):
        for joined, chance in zip(tagger.tags, row, strict=True):
            totals[_tags(word, joined)[1]] += chance
    return chances


def english_sentences(texts: list[str]) -> list[TaggedSentence]:
    """Tokenise and tag cleaned texts of one sentence each."""
    ranges = [token_ranges(text) for text in texts]
    forms = [
        [straight[start:end] for start, end in spans]
        for straight, spans in zip(map(plain, texts), ranges, strict=True)
    ]
    sentences = []
    for text, spans, row, tags in zip(texts, ranges, forms, english_tags(forms), strict=True):
        words = [
            Word(start, end, form, stem, lemma(form, pos, tag), pos, tag)
            for (start, end), form, stem, (pos, tag) in zip(
                spans, row, stems(row), tags, strict=True
            )
        ]
        sentences.append(TaggedSentence(text, "und" if _is_foreign(text) else "en", words))
    return sentences
