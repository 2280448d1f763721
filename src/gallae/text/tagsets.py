"""The universal parts of speech, and what Kiwi's tags mean in their terms."""

from collections.abc import Collection

from gallae.runtime.errors import GallaeTypeError, GallaeValueError

_KIWI_TAGS = {
    "ADJ": "VA VCN XSA XR",
    "ADP": "JKS JKC JKG JKO JKB JKV JKQ JX",
    "ADV": "MAG",
    "AUX": "VX VCP",
    "CCONJ": "MAJ JC",
    "DET": "MM",
    "INTJ": "IC",
    # Latin and Chinese letters in a Korean sentence nearly always spell a noun.
    "NOUN": "NNG NNB SL SH",
    "NUM": "NR SN W_SERIAL",
    "PART": "EP EF ETN ETM XPN XSN XSM Z_SIOT",
    "PRON": "NP",
    "PROPN": "NNP",
    "PUNCT": "SF SP SS SSO SSC SE SO SB",
    "SCONJ": "EC",
    "SYM": "SW W_URL W_EMAIL W_HASHTAG W_MENTION W_EMOJI Z_CODA",
    "VERB": "VV XSV",
    "X": "UN",
}
UNIVERSAL_TAGS = tuple(_KIWI_TAGS)
UNIVERSAL_OF_KIWI = {tag: pos for pos, tags in _KIWI_TAGS.items() for tag in tags.split()}

_PREDICATES = frozenset({"VV", "VA", "VX", "VCP", "VCN", "XSV", "XSA"})


def korean_lemma(form: str, tag: str) -> str:
    """The dictionary form: a verb's or adjective's stem takes 다."""
    return form + "다" if tag in _PREDICATES else form


def check_pos(pos: Collection[str]) -> frozenset[str]:
    """The universal tags in ``pos``, which may be in any case."""
    if isinstance(pos, str) or not isinstance(pos, Collection):
        raise GallaeTypeError(f"pos is {pos!r}. Give a list of tags, such as ['NOUN', 'VERB'].")
    choices = f"Choose from {', '.join(UNIVERSAL_TAGS)}."
    if len(pos) == 0:
        raise GallaeValueError(f"pos is empty, so no word would be kept. {choices}")
    for tag in pos:
        if str(tag).upper() not in UNIVERSAL_TAGS:
            raise GallaeValueError(f"{tag!r} is not a universal part of speech. {choices}")
    return frozenset(tag.upper() for tag in pos)
