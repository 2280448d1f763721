"""Three tokenisers, and the abbreviations that they know. Each gives the ranges of the tokens."""

import re
from collections.abc import Callable, Iterable
from itertools import pairwise

from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.text.cleaning import EMOJI, HANGUL, LATIN, MARKS, Range, plain


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# English words that take a full stop, in lower case and without it.
TITLES = _words(
    "mr mrs ms messrs mme mlle dr prof rev hon gov sen rep pres gen col maj capt lt sgt cpl pvt "
    "adm cmdr supt insp mt"
)
# These always have something after them, so they never end a sentence.
LEADING = TITLES | _words("e.g i.e cf vs viz approx attn")
# These are abbreviations before a number, and ordinary words elsewhere.
NUMBERED = _words("no nos n° p pp pg fig figs art ch sec vol op ex eq para ver ext tel mar apr")
# These may end a sentence, and then the same full stop serves twice.
TRAILING = _words(
    "etc al inc ltd co corp llc bros jr sr esq st ave blvd rd hwy apt ste dept univ assn govt "
    "jan feb jun jul aug sep sept oct nov dec mon tue tues thu thur thurs fri "
    "ft lb lbs oz hr hrs mins yr yrs sq est misc acct qty ph.d calif fla"
)
# Words that are capitalised only because they open a sentence.
OPENERS = _words(
    "a an the this that these those there here i you he she it we they my your his her its our "
    "their what when where which who why how is are was were do does did can could would should "
    "have has had but and or so yet if as in on at for from with by to after before although "
    "because while since however then now also still some many most all both each every no not "
    "please thanks thank let yes one"
)


# Every repeat that can fail after a long run is bounded or possessive, which keeps time linear.
_PATH = rf"(?:[^\s<>\"“”{HANGUL}]{{0,2000}}[A-Za-z0-9/=#_])"
_HOST = r"(?:[A-Za-z0-9-]{1,63}+\.){1,6}"
URL = (
    rf"(?i:https?://|ftp://|www\.){_PATH}"
    rf"|(?<![A-Za-z0-9.-]){_HOST}(?:com|org|net|edu|gov|io|ai|dev|kr|uk|jp)(?![A-Za-z0-9])"
    rf"(?:/{_PATH}?)?"
)
EMAIL = rf"(?<![A-Za-z0-9._%+-])[A-Za-z0-9._%+-]{{1,64}}+@{_HOST}(?:[a-z]{{2,24}}|[A-Z]{{2,24}})"
EMOTICON = (
    r"(?:[:;=][-'^]?(?:\)++|\(++|[DPp/|](?![A-Za-z0-9/]))|<3(?!\d)"
    r"|\^[_.-]{0,9}\^++;*+|-_{1,9}-;*+|>[_.]<|T[_.]T(?![A-Za-z]))"
)
_PLUSES = r"(?:\+\+|(?<=(?<![A-Za-z])[A-G])#|(?<=(?<![A-Za-z])[A-D])\+)(?![A-Za-z0-9+])"

_LETTER = rf"(?:[^\W_{HANGUL}]|[{MARKS}])"
_CLITIC = rf"(?i:n['’]t|['’](?:s|m|d|re|ve|ll))(?!{_LETTER})"
_PART = rf"(?>(?!{_CLITIC}){_LETTER})++"
_LINK = (
    rf"[-‐‑_]|(?!{_CLITIC})['’]|(?<=[A-Z])&(?=[A-Z])|(?<=\d)[.:/](?=\d)|(?<=\d),(?=\d{{3}}(?!\d))"
    rf"|(?<=(?<![A-Za-z])[A-Za-z])/(?=[A-Za-z](?![A-Za-z]))|(?<=[A-Z]{{2}})/(?=[A-Z]{{2}})"
    rf"|\.(?=(?:js|py|txt|pdf|docx?|xlsx?|pptx?|csv|jpe?g|png|gif|html?|exe|zip)(?!{_LETTER}))"
)


def _any_of(words: frozenset[str]) -> str:
    return "(?i:" + "|".join(map(re.escape, sorted(words, key=lambda w: (-len(w), w)))) + ")"


_ABBREVIATION = (
    r"(?=[A-Za-z°]{1,6}\.)(?:(?>[A-Za-z]\.){2,8}+(?![a-z])"
    rf"|{_any_of(LEADING | TRAILING)}\.(?!\.)|{_any_of(NUMBERED)}\.(?= ?\d)"
    r"|[A-HJ-Z]\.(?= [A-Z]))"
)
_DEFAULT = "|".join(
    [
        # Most tokens are plain words before a space: they skip every other branch.
        r"(?!(?i:cannot|gonna|wanna|gotta))[A-Za-z]++(?=\s|, )",
        EMAIL,
        URL,
        EMOJI,
        EMOTICON,
        _ABBREVIATION,
        _CLITIC,
        r"(?i:can(?=not\b)|gon(?=na\b)|wan(?=na\b)|got(?=ta\b))",
        r"(?<![\w.])(?:[#@][^\W\d]\w*+|\.\d++)",
        r"[가-힣]++|[ㄱ-ㅣ\u1100-\u11ff]++",
        rf"{_PART}(?>(?:{_LINK}){_PART})*+(?:{_PLUSES})?",
        r"[!?]++|(?P<repeated>[-.*=_~+#<>…])(?P=repeated)*+|\S",
    ]
)
TOKENIZERS = {
    "default": re.compile(_DEFAULT),
    "whitespace": re.compile(r"\S+"),
    "letters": re.compile(rf"[^\W\d_](?>[^\W\d_]|[{MARKS}])*+"),
}

# What the default tokeniser keeps whole and Kiwi cuts up.
COMPOUND = re.compile(
    rf"(?<![{LATIN}0-9])[{LATIN}][{LATIN}0-9]*+"
    rf"(?:(?>(?:[-‐‑_'’&]|/(?=[A-Z]|[a-z](?![a-z])))[{LATIN}0-9]++)++|{_PLUSES})"
    rf"|(?P<face>{EMOTICON})|(?P<flag>[\U0001f1e6-\U0001f1ff]{{2}})"
)


def check_tokenizer(name: str) -> None:
    if not isinstance(name, str) or name not in TOKENIZERS:
        raise GallaeValueError(
            Message(
                "There is no tokenizer {name!r}. Choose one of {choices}.",
                name=name,
                choices=", ".join(TOKENIZERS),
            )
        )


def token_ranges(
    text: str, tokenizer: str = "default", start: int = 0, end: int | None = None
) -> list[Range]:
    """The range of each token of ``text[start:end]``, as positions in ``text``."""
    matches = TOKENIZERS[tokenizer].finditer(text, start, len(text) if end is None else end)
    return [match.span() for match in matches]


def words_for(line: str, knows: Callable[[list[str]], Iterable[bool]]) -> list[str]:
    """Cut a line as the corpus of a tagger was cut, given which words that tagger ``knows``.

    What it knows between two spaces stays whole. A Korean word loses only the punctuation around
    it, and only if the corpus had punctuation as tokens.
    """
    pieces, straight = list(re.finditer(r"\S+", line)), plain(line)
    starts = {start for start, _ in token_ranges(straight)}
    *known, parts_stops = knows([*(piece[0] for piece in pieces), "."])
    words = []
    for piece, whole in zip(pieces, known, strict=True):
        start, end = piece.span()
        cuts = [] if whole else [at for at in range(start + 1, end) if at in starts]
        if re.search(f"[{HANGUL}]", piece[0]):
            cuts = [at for at in cuts if parts_stops and not line[at - 1 : at + 1].isalnum()]
        words += [line[a:b] for a, b in pairwise([start, *cuts, end])]
    return words
