"""Texts without what they would say on any subject: greetings, signatures and scripted lines.

Greetings and farewells are known by their words. Other boilerplate is found in the texts
themselves: it is a sentence that many of them repeat, beside sentences on all sorts of subjects.
"""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np

# A sentence ends at a stop, a line break, or after a speaker's or a field's name.
_BREAK = re.compile(r"(?<=[.!?…。:\]])\s+|\n\s*|(?<=[다요][.!?])(?=[가-힣])")
_LETTERS = re.compile(r"[^\W\d_]+")
_GREETING = re.compile(
    r"^\W*(?:(?:안녕하(?:세요|십니까|신가요)|여보세요|반갑습니다)[\s,.!~^]*"
    r"(?:(?:저는 )?(?:[김이박최정강조윤장임한오서신권][가-힣]{2}|\*+)입니다)?"
    r"|(?:dear|hi|hello|hey)(?: [\w.]+){0,3}?[,!\n]|(?:hi|hello|hey)\b"
    r"|good (?:morning|afternoon|evening)\b)[\s,.!~^]*",
    re.IGNORECASE,
)
_COURTESY = re.compile(
    r"(?>(?:(?:항상|늘|정말|미리) )?(?:감사(?:합니다|드립니다|해요)|고맙습니다)"
    r"|수고(?:하세요|하십니다|하십시오|하셨습니다|(?:가)? 많으(?:십니다|세요))"
    r"|좋은 하루 (?:되|보내)\w+"
    r"|(?:(?:빠른|잘) )?(?:(?:답변|확인|처리|회신) ?)?부탁(?:드립니다|드려요|드릴게요|합니다)"
    r"|\b(?:many thanks|thanks|thank you)(?: (?:so much|very much|in advance))?"
    r"|\bfor (?:your|any|the) (?:help|time)|\bhave a (?:nice|good|great) day"
    r"|(?:문의|연락) ?드립니다|고객님|[\W\d_])*+",
    re.IGNORECASE,
)
_SIGNATURE = re.compile(
    r"(?<=[.!?\n])\s*(?:(?:(?:best|kind|warm) )?(?:regards|wishes)|(?:yours )?sincerely|cheers"
    r"|thanks|thank you)[,\n][^?]{0,80}$|\bsent from my [\w ]{1,30}\W*$"
    r"|(?<=[.!?\n])[^.!?\n]{0,30} (?:드림|올림|배상)\W*$|(?:나의 )?\S+에서 보냄\W*$",
    re.IGNORECASE,
)
_SIGNATURE_REACH = 120
# A sentence may be boilerplate if this many texts have it.
_REPEATS = 5
# It is not if this share of those texts have no rarer sentence,
_ALONE_SHARE = 0.2
# or if what else they say is this much alike, as a mean cosine between two of them.
_ALIKE = 0.06

Embed = Callable[[list[str]], np.ndarray]


def sentences(text: str) -> list[str]:
    """A quick and rough cut, without the greeting, the signature and sentences of mere courtesy.

    It also parts a chat's turns from their speakers, and a form's fields from their names.
    """
    if signature := _SIGNATURE.search(text, max(len(text) - _SIGNATURE_REACH, 1)):
        text = text[: signature.start()]
    pieces = (_GREETING.sub("", piece, 1) for piece in _BREAK.split(_GREETING.sub("", text, 1)))
    return [piece for piece in pieces if not _COURTESY.fullmatch(piece)]


def without_boilerplate(texts: list[str], embed: Embed) -> list[str]:
    """Each text's remaining sentences, one to a line. A text that has no others stays whole.

    ``embed`` gives texts their vectors, which are centred and of unit length.
    """
    pieces = list(map(sentences, texts))
    # Sentences that differ only in numbers, spaces or case are the same sentence.
    keys = [["".join(_LETTERS.findall(piece.lower())) for piece in own] for own in pieces]
    scripted = _scripted(pieces, keys, embed)
    kept = (
        "\n".join(piece for piece, key in zip(own, its, strict=True) if key not in scripted)
        for own, its in zip(pieces, keys, strict=True)
    )
    return [rest or text for rest, text in zip(kept, texts, strict=True)]


def _scripted(pieces: list[list[str]], keys: list[list[str]], embed: Embed) -> set[str]:
    counts = Counter(key for own in keys for key in set(own))
    alone = Counter(min(own, key=counts.__getitem__, default="") for own in keys)
    holders: dict[str, list[int]] = {
        key: [] for key, n in counts.items() if n >= _REPEATS and alone[key] < _ALONE_SHARE * n
    }
    if not holders:
        return set()
    rests = []
    for row, (own, its) in enumerate(zip(pieces, keys, strict=True)):
        rests.append(" ".join(x for x, key in zip(own, its, strict=True) if key not in holders))
        for key in holders.keys() & its:
            holders[key].append(row)
    vectors = embed(rests)
    return {key for key, rows in holders.items() if _mean_cosine(vectors[rows]) < _ALIKE}


def _mean_cosine(vectors: np.ndarray) -> float:
    total, size = vectors.sum(axis=0), len(vectors)
    return float(total @ total - np.einsum("ij,ij", vectors, vectors)) / (size * (size - 1))
