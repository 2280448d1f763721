"""Documents in the CoNLL-U format, with offsets, entities and noun phrases under MISC."""

import re
from collections.abc import Iterator, Sequence

from gallae.analysis.document import Document, Entity, Sentence, Span, Token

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
    return "".join(line + "\n" for line in lines)
