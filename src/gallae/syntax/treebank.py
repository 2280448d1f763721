"""The reader of bracketed trees, as in the Penn Treebank."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field

from gallae.runtime.errors import GallaeValueError
from gallae.runtime.reporter import warn
from gallae.syntax.limits import MAX_DEPTH
from gallae.syntax.tree import Tree

ROOT = "ROOT"
_ROOTS = {"", ROOT, "TOP"}
_EMPTY = "-NONE-"
_PIECE = re.compile(r"[()]|[^\s()]+")
_COMMENTS = ("#", ";", "*x*")
_BRACKETS = {"LRB": "(", "RRB": ")", "LSB": "[", "RSB": "]", "LCB": "{", "RCB": "}"}
_ESCAPE = re.compile(f"-({'|'.join(_BRACKETS)})-")


@dataclass
class _Open:
    """A bracket that has not closed yet. None stands for an empty element."""

    line: int
    label: str | None = None
    words: list[str] = field(default_factory=list)
    trees: list[Tree | None] = field(default_factory=list)


def read_trees(text: str, source: str) -> list[Tree]:
    """Trees under a ``ROOT``, without empty elements and function tags."""
    trees: list[Tree] = []
    wordless: list[int] = []
    for line, tree in _trees(text, source):
        if tree is None:
            wordless.append(line)
        else:
            trees.append(tree)
    if not trees:
        raise GallaeValueError(
            f"{source} has no trees. Write each as in: (S (NP (NN Time)) (VP (VBZ flies)))"
        )
    if wordless:
        warn(
            f"{source}: trees without words are left out: {len(wordless):,}, "
            f"the first on line {wordless[0]}."
        )
    return trees


def _trees(text: str, source: str) -> Iterator[tuple[int, Tree | None]]:
    stack: list[_Open] = []

    def mistake(line: int, cause: str) -> GallaeValueError:
        return GallaeValueError(f"{source}, line {line}: {cause}")

    for number, line in enumerate(re.split("\r\n|\r|\n", unicodedata.normalize("NFC", text)), 1):
        # Files that were joined together have a byte order mark where each began.
        line = line.lstrip("\ufeff")
        if not stack and line.lstrip().startswith(_COMMENTS):
            continue
        for piece in _PIECE.findall(line):
            if piece == "(":
                if stack and stack[-1].label is None:
                    stack[-1].label = ""
                if len(stack) == MAX_DEPTH - 1:
                    raise mistake(
                        stack[0].line,
                        f"the tree passes the limit of {MAX_DEPTH} levels. Look for a missing ).",
                    )
                stack.append(_Open(number))
            elif not stack:
                raise mistake(
                    number,
                    f"{piece[:40]!r} is outside any tree. Look for a missing ( or an extra ). "
                    "A comment starts with #.",
                )
            elif piece == ")":
                closed = stack.pop()
                if closed.words and (closed.trees or len(closed.words) > 1):
                    raise mistake(
                        closed.line,
                        f"{closed.words[-1][:40]!r} has no tag of its own. Write each word as in "
                        "(NN cat), and a bracket as -LRB- or -RRB-.",
                    )
                if stack:
                    stack[-1].trees += _contents(closed) or [None]
                else:
                    yield closed.line, _rooted(_contents(closed))
            elif stack[-1].label is None:
                stack[-1].label = piece
            else:
                stack[-1].words.append(piece)
    if stack:
        raise mistake(stack[0].line, "the tree that starts here never closes. Add the missing ).")


def _contents(bracket: _Open) -> list[Tree]:
    """What a bracket adds to its parent. One with no label adds its children."""
    label = bracket.label or ""
    children = [tree for tree in bracket.trees if tree is not None]
    if label == _EMPTY or not (children or bracket.words):
        return []
    if bracket.words:
        return [Tree(_category(label), [_ESCAPE.sub(lambda m: _BRACKETS[m[1]], bracket.words[0])])]
    return children if label in _ROOTS else [Tree(_category(label), children)]


def _rooted(trees: list[Tree]) -> Tree | None:
    return Tree(ROOT, trees) if trees else None


def _category(label: str) -> str:
    """``NP-SBJ-1`` and ``NP=2`` are ``NP``, but ``-LRB-`` is a tag."""
    return label if label[0] in "-=" else re.split("[-=]", label)[0]
