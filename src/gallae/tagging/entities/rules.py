"""A user's name lists and token patterns, read from TOML and checked."""

import re
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from gallae.files.atomic import PathLike, as_path
from gallae.files.decoding import read_text
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message, joined
from gallae.tagging.entities.lists import NameLists, read_names
from gallae.tagging.entities.patterns import REPEATS, SHAPES, Pattern, TokenCondition
from gallae.text.cleaning import clean
from gallae.text.tokens import token_ranges
from gallae.text.words import UNIVERSAL_TAGS

MOST_STEPS = 100

_LABEL = re.compile(r"[^\x00-\x1f|=]{1,100}")
_CONDITIONS = ("text", "lemma", "pos", "tag", "shape", "list", "regex", "repeat")


class Rules(NamedTuple):
    lists: NameLists
    entities: list[Pattern]
    noun_phrases: list[Pattern]


def load_rules(source: Mapping[str, Any] | PathLike) -> Rules:
    """Rules from a TOML file or a dict of its shape. A file's own paths start at its folder."""
    if isinstance(source, Mapping):
        return _rules(source, "rules", Path())
    text = re.sub("\r\n?", "\n", read_text(source)).rstrip("\x1a")
    try:
        table = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise GallaeValueError(
            Message(
                "{source} is not valid TOML: {error}. Put text in straight quotation marks, and "
                "Korean keys too. Text with a backslash goes in single ones.",
                source=source,
                error=error,
            )
        ) from None
    if not table:
        raise GallaeValueError(
            Message("{source} has no rules. Add [lists] or [[entities]].", source=source)
        )
    return _rules(table, str(source), as_path(source).parent)


def _rules(table: Mapping[str, Any], name: str, folder: Path) -> Rules:
    _check_keys(table, ("lists", "entities", "noun_phrases"), name)
    listed = table.get("lists", {})
    if not isinstance(listed, Mapping):
        raise GallaeValueError(
            Message('{name}: lists is not a table. Write [lists], then CITY = ["서울"].', name=name)
        )
    lists = NameLists()
    for label, names in listed.items():
        where = Message("{name}, list {label}", name=name, label=_label(label, name))
        if isinstance(names, Mapping):
            _check_keys(names, ("file", "column"), where)
            if not isinstance(names.get("file"), str | Path):
                raise GallaeValueError(
                    Message('{where} names no file. Write {{ file = "names.txt" }}.', where=where)
                )
            path = folder / as_path(names["file"])
            lists.add(label, read_names(path, names.get("column")), str(path))
        elif isinstance(names, str):
            raise GallaeValueError(
                Message(
                    '{where} is one string. Write ["{names}"] for a name, or {{ file = "{names}" '
                    "}}.",
                    where=where,
                    names=names,
                )
            )
        else:
            lists.add(label, _strings(names, where), where)
    sections = (_patterns(table, key, name, listed) for key in ("entities", "noun_phrases"))
    return Rules(lists, *sections)


def _check_keys(table: Any, known: Collection[str], where: str) -> None:
    keys = ", ".join(known)
    if not isinstance(table, Mapping):
        raise GallaeValueError(
            Message(
                "{where} is {table!r}. Give a table with some of {keys}.",
                where=where,
                table=table,
                keys=keys,
            )
        )
    for key in table:
        if key not in known:
            raise GallaeValueError(
                Message(
                    "{where} has the unknown key {key!r}. Its keys are {keys}.",
                    where=where,
                    key=key,
                    keys=keys,
                )
            )


def _label(label: Any, where: str) -> str:
    if not isinstance(label, str) or not label.strip() or not _LABEL.fullmatch(label):
        raise GallaeValueError(
            Message(
                "{where} has the label {label!r}. Give a short name without | or =, such as "
                '"CITY".',
                where=where,
                label=label,
            )
        )
    return label


def _strings(value: Any, where: str) -> list[str]:
    values = [value] if isinstance(value, str) else value
    if not isinstance(values, Collection) or len(values) == 0:
        raise GallaeValueError(
            Message(
                "{where} is {value!r}. Give text, or a list of texts.", where=where, value=value
            )
        )
    for entry in values:
        if not isinstance(entry, str):
            raise GallaeValueError(
                Message(
                    "{where} holds {entry!r}. Put it in quotation marks.", where=where, entry=entry
                )
            )
    return list(values)


def _patterns(
    table: Mapping[str, Any], key: str, name: str, lists: Collection[str]
) -> list[Pattern]:
    entries = table.get(key, [])
    if not isinstance(entries, list | tuple):
        raise GallaeValueError(
            Message(
                "{name}: {key} is not a list. Start each one with [[{key}]].", name=name, key=key
            )
        )
    patterns = []
    for number, entry in enumerate(entries, 1):
        where = Message("{name}, [[{key}]] number {number}", name=name, key=key, number=number)
        labelled = ("label",) if key == "entities" else ()
        _check_keys(entry, (*labelled, "tokens", "before", "after"), where)
        label = _label(entry.get("label"), where) if labelled else "NP"
        if not entry.get("tokens"):
            raise GallaeValueError(
                Message('{where} has no tokens. Add some, as in tokens = ["refund"].', where=where)
            )
        parts = ("tokens", "before", "after")
        steps = (_steps(entry.get(part, []), joined([where, part], ", "), lists) for part in parts)
        patterns.append(Pattern(label, *steps))
    return patterns


def _steps(entries: Any, where: str, lists: Collection[str]) -> tuple[TokenCondition, ...]:
    if not isinstance(entries, list | tuple) or len(entries) > MOST_STEPS:
        raise GallaeValueError(
            Message(
                "{where} must be a list, in [ ], of at most {most} tokens.",
                where=where,
                most=MOST_STEPS,
            )
        )
    return tuple(
        _step(entry, Message("{where} item {number}", where=where, number=n), lists)
        for n, entry in enumerate(entries, 1)
    )


def _step(entry: Any, where: str, lists: Collection[str]) -> TokenCondition:
    entry = {"text": entry} if isinstance(entry, str | list) else entry
    _check_keys(entry, _CONDITIONS, where)

    def values(key: str, choices: Collection[str] | None = None) -> list[str]:
        given = _strings(entry[key], joined([where, key], ", ")) if key in entry else []
        for value in given:
            if choices is not None and value not in choices:
                raise GallaeValueError(
                    Message(
                        "{where} has {key} = {value!r}. Choose from {choices}.",
                        where=where,
                        key=key,
                        value=value,
                        choices=", ".join(choices),
                    )
                    if choices
                    else Message(
                        "{where} names the list {value!r}. Define it under [lists].",
                        where=where,
                        value=value,
                    )
                )
        return given

    def words(key: str) -> frozenset[str]:
        given = [clean(value).text.strip().replace("’", "'") for value in values(key)]
        for word in given:
            # A Korean dictionary word may hold a space; an English token never does.
            if word.isascii() and len(token_ranges(word, "whitespace")) != 1:
                raise GallaeValueError(
                    Message(
                        "{where} has {word!r}, which is not one token. Give each word an item of "
                        "its own, or put the name under [lists].",
                        where=where,
                        word=word,
                    )
                )
        return frozenset(word.lower() for word in given)

    return TokenCondition(
        text=words("text"),
        lemma=words("lemma"),
        pos=frozenset(values("pos", UNIVERSAL_TAGS)),
        tag=frozenset(tag.upper() for tag in values("tag")),
        shape=frozenset(values("shape", SHAPES)),
        lists=frozenset(values("list", lists)),
        regex=_regex(values("regex"), where),
        repeat=next(iter(values("repeat", REPEATS)), ""),
    )


def _regex(choices: list[str], where: str) -> re.Pattern[str] | None:
    try:
        return re.compile("|".join(choices)) if choices else None
    except (re.error, OverflowError, RecursionError) as error:
        raise GallaeValueError(
            Message("{where} has a regex that is not valid: {error}.", where=where, error=error)
        ) from None
