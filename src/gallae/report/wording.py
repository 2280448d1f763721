"""The report's sentences, which ``words/`` holds in each language."""

import re
import tomllib
from importlib.resources import files
from typing import Any

from markupsafe import Markup, escape

from gallae.text.sentences import has_hangul


def language_of(texts: list[str]) -> str:
    """Korean if a third of the texts have Hangul."""
    sample = texts[:: len(texts) // 2000 + 1]
    return "ko" if 3 * sum(map(has_hangul, sample)) >= len(sample) else "en"


def percent(value: float) -> str:
    """Rounding never turns a score with errors into 100%."""
    return f"{min(value, 0.999) if value < 1 else value:.1%}"


class Wording:
    """Call it with ``"section.key"`` and the values of that sentence's fields, which it escapes."""

    def __init__(self, lang: str) -> None:
        source = files("gallae.report").joinpath("words", f"{lang}.toml")
        self.sections: dict[str, dict[str, str]] = tomllib.loads(source.read_text("utf-8"))

    def __call__(self, key: str, **values: Any) -> Markup:
        section, name = key.split(".")
        sentences = self.sections[section]
        if values.get("count") == 1 and f"{name}_one" in sentences:
            name += "_one"
        # Code is marked before the values go in, so a backtick in a label stays a backtick.
        sentence = re.sub("`(.+?)`", r"<code>\1</code>", str(escape(sentences[name])))
        return Markup(sentence).format(**values)

    def split(self, name: str) -> Markup:
        """Translate the name of a ``Split``."""
        if folds := re.fullmatch(r"(\d+) folds", name):
            return self("split.folds", count=int(folds[1]))
        return escape(self.sections["split"].get(name, name))


def quoted(names: list[str], most: int = 3) -> Markup:
    """Labels as they stand in a sentence."""
    marked = [Markup('<b class="label">{}</b>').format(name) for name in names[:most]]
    return Markup(", ").join(marked + ["…"] * (len(names) > most))
