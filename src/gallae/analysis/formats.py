"""Documents as CoNLL-U, and as one self-contained HTML page with their entities marked."""

import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Sequence
from html import escape

from gallae.analysis.document import Document, Entity, Sentence, Span, Token
from gallae.runtime.messages import Message, language, localized

_BLANKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


def one_line(text: str) -> str:
    return _BLANKS.sub(" ", text).strip()


def iob(tokens: Sequence[Token], spans: Sequence[Span]) -> list[str]:
    """An IOB2 tag for each token. A token that a span only partly covers counts as inside."""
    tags, index, opened = [], 0, -1
    for token in tokens:
        while index < len(spans) and spans[index].end <= token.start:
            index += 1
        if index < len(spans) and spans[index].start < token.end:
            span = spans[index]
            label = span.label if isinstance(span, Entity) else "NP"
            tags.append(f"{'I' if opened == index else 'B'}-{label}")
            opened = index
        else:
            tags.append("O")
    return tags


def _surface_groups(tokens: Sequence[Token]) -> list[tuple[range, int]]:
    """Runs of tokens that share characters, as 가 and ㄴ다 do in 간다, each with its end."""
    groups: list[tuple[range, int]] = []
    for index, token in enumerate(tokens):
        if groups and (token.start < groups[-1][1] or not tokens[index - 1].text):
            members, end = groups.pop()
            groups.append((range(members.start, index + 1), max(end, token.end)))
        else:
            groups.append((range(index, index + 1), token.end))
    return groups


def _token_lines(text: str, sentence: Sentence) -> Iterator[str]:
    tokens = sentence.tokens
    marks = {"NER": iob(tokens, sentence.entities), "Chunk": iob(tokens, sentence.noun_phrases)}
    for members, end in _surface_groups(tokens):
        surface = one_line(text[tokens[members.start].start : end]) or "_"
        joined = ["SpaceAfter=No"] if text[end : end + 1].strip() else []
        if len(members) > 1:
            number = f"{members.start + 1}-{members.stop}"
            yield "\t".join([number, surface, *"_______", "|".join(joined) or "_"])
        for index in members:
            token = tokens[index]
            misc = [f"{name}={tags[index]}" for name, tags in marks.items() if tags[index] != "O"]
            misc += [
                *(joined if len(members) == 1 else []),
                f"TokenRange={token.start}:{token.end}",
            ]
            form = surface if len(members) == 1 else token.form
            cells = [form, token.lemma, token.pos, token.tag, *"____", "|".join(misc)]
            yield "\t".join([str(index + 1), *(one_line(cell) or "_" for cell in cells)])


def conllu(document: Document, name: str) -> str:
    """The document's sentences, each followed by a blank line. ``name`` starts their ids."""
    lines = [f"# newdoc id = {name}"] if document.sentences else []
    for number, sentence in enumerate(document.sentences, 1):
        if sentence.tokens:
            lines.append(f"# sent_id = {name}-{number}")
            lines.append(f"# language = {sentence.language}")
            lines.append(f"# text = {one_line(sentence.text)}")
            lines += [*_token_lines(document.text, sentence), ""]
    return unicodedata.normalize("NFC", "".join(line + "\n" for line in lines))


_HEAD = """<!doctype html>
<html lang="%(language)s">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>%(title)s</title>
<style>
:root { color-scheme: light dark; }
body { max-width: 54rem; margin: 2rem auto; padding: 0 1rem; font: 16px/2 system-ui, sans-serif; }
article { display: flex; gap: 1rem; padding: .6rem 0; border-top: 1px solid #8884; }
article > b { flex: 0 0 2.5rem; color: #777; font-weight: normal; text-align: right; }
p { margin: 0; min-width: 0; white-space: pre-wrap; word-break: keep-all; overflow-wrap: anywhere; }
mark { padding: .15em .3em; border-radius: .3em; color: #111; }
mark { background: hsl(var(--hue) 85%% 85%%); }
mark::after { content: attr(data-label); margin-left: .5em; font-size: .65em; font-weight: 700; }
</style>
</head>
<body>
<h1>%(title)s</h1>
"""
_LABELS = "PERSON QUANTITY MONEY ADDRESS LOCATION TIME DATE ORG URL PHONE EMAIL PERCENT"
_HUES = {label: 30 * place for place, label in enumerate(_LABELS.split())}
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


def _text(text: str) -> str:
    return escape(_CONTROLS.sub("\ufffd", text))


def _sentence(text: str, sentence: Sentence) -> str:
    pieces, position = [f'<span lang="{sentence.language}">'], sentence.start
    for entity in sentence.entities:
        hue = _HUES.get(entity.label, zlib.crc32(ascii(entity.label).encode()) % 360)
        found_by = localized(Message("Found by: {source}", source=entity.source))
        pieces += [
            _text(text[position : entity.start]),
            f'<mark style="--hue:{hue}" data-label="{_text(entity.label)}" ',
            f'title="{found_by}">{_text(entity.text)}</mark>',
        ]
        position = entity.end
    return "".join([*pieces, _text(text[position : sentence.end]), "</span>"])


def html_page(documents: Iterable[tuple[int, Document]]) -> Iterator[str]:
    """The page in pieces, given each document with its row number."""
    yield _HEAD % {"language": language(), "title": localized(Message("Entities"))}
    for row, document in documents:
        pieces, position = [], 0
        for sentence in document.sentences:
            pieces.append(_text(document.text[position : sentence.start]))
            pieces.append(_sentence(document.text, sentence))
            position = sentence.end
        yield f"<article><b>{row}</b><p>{''.join(pieces)}</p></article>\n"
    yield "</body>\n</html>\n"
