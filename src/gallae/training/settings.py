"""The ``--set KEY=VALUE`` settings: reading them as people type them, and checking their names."""

import re
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from gallae.runtime.errors import GallaeValueError

_WORDS = {"true": True, "false": False, "none": None, "null": None}
# Their values are names, even where they look like numbers or, like the weighting Ltc, have a case.
_VERBATIM = ("weighting",)


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """Read ``k=7``, ``ngram_range=1,2``, ``class_weight=spam:2,ham:1`` and the like."""
    settings = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not (name and equals and text):
            raise GallaeValueError(f"--set {assignment} is not KEY=VALUE. Write it like --set k=7.")
        name = "C" if name == "c" else name.replace("-", "_")
        settings[name] = _setting(name, text)
    return settings


def _setting(name: str, text: str) -> Any:
    if name in _VERBATIM:
        return text
    if name == "stop_words" and len(text) < 255 and Path(text).is_file():
        from gallae.files.decoding import read_text

        return read_text(text).replace(",", " ").split()
    if name == "ngram_range":
        numbers = [_value(part) for part in re.split(r"[\s,-]+", text.strip("()[] "))]
        return tuple(numbers * 2 if len(numbers) == 1 else numbers)
    items = [item.strip(" '\"") for item in text.strip("()[]{}").split(",")]
    if name == "class_weight" and ":" in text:
        pairs = (item.rpartition(":") for item in items)
        return {label.strip(" '\""): _value(weight.strip()) for label, _, weight in pairs}
    if len(items) > 1:
        return [item if name == "stop_words" else _value(item) for item in items if item]
    return _value(items[0])


def _value(text: str) -> Any:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return _WORDS.get(text.lower(), text.lower())


def check_names(settings: Mapping[str, Any], known: Collection[str], method: str) -> None:
    for name in settings:
        if name not in known:
            near = get_close_matches(name, known, 1)
            hint = f" Did you mean {near[0]}?" if near else ""
            if method == "auto" and not near:
                hint = " Choose a method with --method to set its parameters."
            raise GallaeValueError(
                f"The method {method} has no setting {name!r}. Its settings are "
                f"{', '.join(known)}.{hint}"
            )
