"""Files with one entry a line, and user dictionaries for Korean as data that a model can store."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from gallae.files.atomic import PathLike
from gallae.files.decoding import read_text, split_lines
from gallae.runtime.errors import GallaeTypeError, GallaeValueError
from gallae.runtime.messages import Message
from gallae.text.cleaning import clean
from gallae.text.words import UNIVERSAL_OF_KIWI


def entry_lines(path: PathLike) -> list[tuple[int, str]]:
    """Each entry with its line number. Blank lines and comments (``# like this``) hold none."""
    text = read_text(path)
    if "\0" in text:
        raise GallaeValueError(
            Message("{path} is not a text file. Save it as text, one entry a line.", path=path)
        )
    entries = []
    for number, line in enumerate(split_lines([text.rstrip("\x1a")], str(path)), 1):
        line = line.replace("\ufeff", "").strip()
        if line.startswith('"') and line.count('"') % 2:
            raise GallaeValueError(
                Message(
                    "{path}, line {number} opens a quotation mark and doesn't close it. Keep each "
                    "entry on one line.",
                    path=path,
                    number=number,
                )
            )
        if line.strip(',;\t "') and line != "#" and not line.startswith(("# ", "##", "```")):
            entries.append((number, line))
    if not entries:
        raise GallaeValueError(Message("{path} has no entries. Write one on each line.", path=path))
    return entries


LONGEST_WORD = 100

_TAGS = {*UNIVERSAL_OF_KIWI, "VV-I", "VV-R", "VA-I", "VA-R"} - {"UN"}
# Stems in ㅂ and ㅅ, and adjectives in ㅎ, are mostly irregular. Those in ㄷ mostly are not.
_REGULAR = frozenset("입잡씹뽑접집업꼽좁벗웃씻앗솟빗뺏좋")
_IRREGULAR = frozenset("듣걷싣붇묻")
_TAG_HEADINGS = ("tag", "pos", "품사", "태그")
_SEPARATOR = re.compile(r'([,;|]) *"?(?:[A-Za-z_-]+|품사|태그)"? *(?:\1|$)')
# Only the tags of content words, since 아이폰 SE is a name and not a word with the tag SE.
_SPACED = re.compile(r"(.*\S)[ /]+(NN[GPB]|V[VA]|MAG)(?: +(-?[\d.]+))?")


class UserWord(NamedTuple):
    form: str
    tag: str = "NNP"
    score: float = 0.0
    """A higher score makes Kiwi prefer the word to other readings."""


UserWords = Iterable[str | Sequence[Any]]


def _conjugated(form: str, tag: str) -> str:
    """The tag, with Kiwi's mark on a stem that most likely conjugates irregularly (덥, 더워)."""
    last = form.removesuffix("다")[-1:]
    if tag not in ("VV", "VA") or not "가" <= last <= "힣":
        return tag
    final = unicodedata.normalize("NFD", last)[2:]
    by_final = final in ("ᆸ", "ᆺ") or (final == "ᇂ" and tag == "VA")
    return f"{tag}-I" if last in _IRREGULAR or (by_final and last not in _REGULAR) else tag


def user_word(fields: str | Sequence[Any], where: str, saved: bool = False) -> UserWord:
    """Check one entry: a word, or a word with its tag and perhaps a score."""
    fields = [fields] if isinstance(fields, str) else fields
    if not isinstance(fields, Sequence) or not 1 <= len(fields) <= 3:
        raise GallaeValueError(
            Message(
                "{where} is {fields!r}. Give a word, then optionally its tag and a score.",
                where=where,
                fields=fields,
            )
        )
    form, tag, score = UserWord(*fields)
    form = " ".join(clean(form).text.split()) if isinstance(form, str) else ""
    if not 1 <= len(form) <= LONGEST_WORD:
        raise GallaeValueError(
            Message(
                "{where} needs a word of 1 to {longest} characters.",
                where=where,
                longest=LONGEST_WORD,
            )
        )
    name = str(tag).strip().upper() or "NNP"
    if name not in _TAGS:
        raise GallaeValueError(
            Message(
                "{where} gives {form!r} the tag {tag!r}, which Kiwi does not have. Use NNP for a "
                "name, NNG for a noun, VV for a verb, VA for an adjective or MAG for an adverb.",
                where=where,
                form=form,
                tag=tag,
            )
        )
    try:
        weight = float(score or 0)
    except (TypeError, ValueError):
        weight = math.nan
    if not math.isfinite(weight):
        raise GallaeValueError(
            Message(
                "{where} gives {form!r} the score {score!r}. Give a number.",
                where=where,
                form=form,
                score=score,
            )
        )
    return UserWord(form, name if saved else _conjugated(form, name), weight)


def check_user_words(words: UserWords, saved: bool = False) -> tuple[UserWord, ...]:
    """Entries in a fixed form. ``json.dumps`` writes the result, and this reads it back.

    The ``saved`` words of a model keep their tags, or its terms would change.
    """
    if isinstance(words, str | bytes) or not isinstance(words, Iterable):
        raise GallaeTypeError(
            Message(
                "user_words is {words!r}. Give a list, such as [('달빛 요금제', 'NNP')].",
                words=words,
            )
        )
    entries = words.items() if isinstance(words, Mapping) else words
    checked = (
        user_word(entry, Message("User word {number}", number=n), saved)
        for n, entry in enumerate(entries, 1)
    )
    return tuple(dict.fromkeys(checked))


def _fields(line: str) -> list[str]:
    """The cells of a line. Tabs part them, or else commas, or a space before a word's tag."""
    if "\t" in line:
        line, separator = re.sub("\t+(?=[A-Za-z])", "\t", line), "\t"
    elif parted := _SEPARATOR.search(line):
        separator = parted[1]
    elif spaced := _SPACED.fullmatch(line):
        return [field for field in spaced.groups() if field]
    else:
        line, separator = line.rstrip(",;"), "\t"
    fields = [field.strip() for field in next(csv.reader([line], delimiter=separator))]
    while not fields[-1] and len(fields) > 1:
        fields.pop()
    return fields


def read_user_words(path: PathLike) -> tuple[UserWord, ...]:
    """Read lines of ``word``, ``word<TAB>tag`` or ``word<TAB>tag<TAB>score``."""
    words = []
    for place, (number, line) in enumerate(entry_lines(path)):
        where = Message("{path}, line {number}", path=path, number=number)
        if len(line) > 10 * LONGEST_WORD:
            raise GallaeValueError(
                Message(
                    "{where} has {count:,} characters. Give one word a line.",
                    where=where,
                    count=len(line),
                )
            )
        fields = _fields(re.split(r"\s# ", line, maxsplit=1)[0])
        if place > 0 or len(fields) < 2 or fields[1].lower() not in _TAG_HEADINGS:
            words.append(user_word(fields, where))
    return tuple(dict.fromkeys(words))
