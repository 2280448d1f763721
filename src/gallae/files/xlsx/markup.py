"""Finding and changing single elements of XML, leaving the text around them untouched."""

import re
from functools import cache
from html import escape, unescape

_ATTRIBUTE = re.compile(r"""([\w:]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_OPENING = re.compile(r"""<[^\s/>]+(?>[^>"'/]|"[^"]*"|'[^']*')*+""")
# XML can't hold these, and Excel would read _x0041_ as A.
_UNWRITABLE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


@cache
def element(name: str) -> re.Pattern[str]:
    """Matches a whole element that never holds another of its name, with any namespace prefix."""
    return re.compile(
        rf"<(?P<prefix>(?:\w+:)?){name}(?P<attributes>\s(?>[^>\"'/]++|\"[^\"]*+\"|'[^']*+')*+)?"
        rf"(?:/>|>(?P<content>.*?)(?:</(?P=prefix){name}\s*>|\Z))",
        re.DOTALL,
    )


def required(name: str, xml: str) -> re.Match[str]:
    if (found := element(name).search(xml)) is None:
        raise ValueError(name)
    return found


def attributes(found: re.Match[str]) -> dict[str, str]:
    """An element's attributes, by their names without a prefix."""
    pairs = _ATTRIBUTE.findall(found["attributes"] or "")
    return {name.rpartition(":")[2]: unescape(one or other) for name, one, other in pairs}


def with_attributes(xml: str, **changes: object) -> str:
    """Set attributes of the first tag of ``xml``. None removes one."""
    opening = _OPENING.match(xml)
    assert opening
    kept = _ATTRIBUTE.sub(lambda each: "" if each[1] in changes else each[0], opening[0]).rstrip()
    added = "".join(f' {name}="{value}"' for name, value in changes.items() if value is not None)
    return kept + added + xml[opening.end() :]


def with_content(found: re.Match[str], content: str) -> str:
    opening = _OPENING.match(found[0])
    assert opening
    return f"{opening[0]}>{content}</{opening[0][1:].split()[0]}>"


def extended(found: re.Match[str], items: list[str], count: int) -> str:
    """A list's element with more items at its end, and its new ``count``."""
    content = (found["content"] or "") + "".join(items)
    return with_attributes(with_content(found, content), count=count)


def spliced(found: re.Match[str], replacement: str) -> str:
    """The whole text that was searched, with the element replaced."""
    return found.string[: found.start()] + replacement + found.string[found.end() :]


def escaped(text: str) -> str:
    return escape(_UNWRITABLE.sub(lambda each: f"_x{ord(each[0]):04X}_", text))


def unescaped(xml: str) -> str:
    return re.sub("_x([0-9A-Fa-f]{4})_", lambda each: chr(int(each[1], 16)), unescape(xml))
