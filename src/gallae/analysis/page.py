"""Documents as one self-contained HTML page, with their entities marked."""

import re
import zlib
from collections.abc import Iterable, Iterator
from html import escape

from gallae.analysis.document import Document, Sentence

_HEAD = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Entities</title>
<style>
:root { color-scheme: light dark; }
body { max-width: 54rem; margin: 2rem auto; padding: 0 1rem; font: 16px/2 system-ui, sans-serif; }
article { display: flex; gap: 1rem; padding: .6rem 0; border-top: 1px solid #8884; }
article > b { flex: 0 0 2.5rem; color: #777; font-weight: normal; text-align: right; }
p { margin: 0; min-width: 0; white-space: pre-wrap; word-break: keep-all; overflow-wrap: anywhere; }
mark { padding: .15em .3em; border-radius: .3em; color: #111; background: hsl(var(--hue) 85% 85%) }
mark::after { content: attr(data-label); margin-left: .5em; font-size: .65em; font-weight: 700; }
</style>
</head>
<body>
<h1>Entities</h1>
"""
_LABELS = "PERSON QUANTITY MONEY ADDRESS LOCATION TIME DATE ORG URL PHONE EMAIL"
_HUES = {label: 33 * place for place, label in enumerate(_LABELS.split())}
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


def _text(text: str) -> str:
    return escape(_CONTROLS.sub("\ufffd", text))


def _sentence(text: str, sentence: Sentence) -> str:
    pieces, position = [f'<span lang="{sentence.language}">'], sentence.start
    for entity in sentence.entities:
        hue = _HUES.get(entity.label, zlib.crc32(ascii(entity.label).encode()) % 360)
        pieces += [
            _text(text[position : entity.start]),
            f'<mark style="--hue:{hue}" data-label="{_text(entity.label)}" ',
            f'title="Found by: {entity.source}">{_text(entity.text)}</mark>',
        ]
        position = entity.end
    return "".join([*pieces, _text(text[position : sentence.end]), "</span>"])


def html_page(documents: Iterable[tuple[int, Document]]) -> Iterator[str]:
    """The page in pieces, given each document with its row number."""
    yield _HEAD
    for row, document in documents:
        pieces, position = [], 0
        for sentence in document.sentences:
            pieces.append(_text(document.text[position : sentence.start]))
            pieces.append(_sentence(document.text, sentence))
            position = sentence.end
        yield f"<article><b>{row}</b><p>{''.join(pieces)}</p></article>\n"
    yield "</body>\n</html>\n"
