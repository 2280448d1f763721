"""Bracketed trees as in the Penn Treebank, and their scores by EVALB with Collins's parameters."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, count

from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.reporter import warn
from gallae.syntax.tree import MAX_DEPTH, PARTIAL, Tree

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
            Message(
                "{source} has no trees. Write each as in: (S (NP (NN Time)) (VP (VBZ flies)))",
                source=source,
            )
        )
    if wordless:
        warn(
            Message(
                "{source}: trees without words are left out: {count:,}, the first on line "
                "{wordless}.",
                source=source,
                count=len(wordless),
                wordless=wordless[0],
            )
        )
    return trees


def _trees(text: str, source: str) -> Iterator[tuple[int, Tree | None]]:
    stack: list[_Open] = []

    def mistake(line: int, cause: str) -> GallaeValueError:
        return GallaeValueError(
            Message("{source}, line {line}: {cause}", source=source, line=line, cause=cause)
        )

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
                        Message(
                            "the tree passes the limit of {limit} levels. Look for a missing ).",
                            limit=MAX_DEPTH,
                        ),
                    )
                stack.append(_Open(number))
            elif not stack:
                raise mistake(
                    number,
                    Message(
                        "{piece!r} is outside any tree. Look for a missing ( or an extra ). A "
                        "comment starts with #.",
                        piece=piece[:40],
                    ),
                )
            elif piece == ")":
                closed = stack.pop()
                if closed.words and (closed.trees or len(closed.words) > 1):
                    raise mistake(
                        closed.line,
                        Message(
                            "{words!r} has no tag of its own. Write each word as in (NN cat), and "
                            "a bracket as -LRB- or -RRB-.",
                            words=closed.words[-1][:40],
                        ),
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
        raise mistake(
            stack[0].line, Message("the tree that starts here never closes. Add the missing ).")
        )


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


_PUNCTUATION = {",", ":", ".", "``", "''"}
_SAME = {"PRT": "ADVP"}

Bracket = tuple[str, int, int]


@dataclass(frozen=True)
class BracketScores:
    precision: float
    recall: float
    f1: float
    tag_accuracy: float
    sentences: int
    partial: int
    skipped: int


def brackets(tree: Tree, gold_tags: Sequence[str]) -> Counter[Bracket]:
    """The phrases below the root, with spans that don't count punctuation."""
    position = [0, *accumulate(tag not in _PUNCTUATION for tag in gold_tags)]
    words = count()
    found: Counter[Bracket] = Counter()

    def word(_: str) -> tuple[int, int]:
        number = next(words)
        return position[number], position[number + 1]

    def phrase(node: Tree, spans: list[tuple[int, int]]) -> tuple[int, int]:
        start, end = spans[0][0], spans[-1][1]
        if node is not tree and node.word is None and start < end:
            found[_SAME.get(node.label, node.label), start, end] += 1
        return start, end

    tree.fold(word, phrase)
    return found


def score_trees(gold: Sequence[Tree], parsed: Sequence[Tree], skipped: int = 0) -> BracketScores:
    """Compare trees that have the same words, each under a root that is not scored."""
    matched = wanted = given = right_tags = words = 0
    for truth, guess in zip(gold, parsed, strict=True):
        tags = truth.tags()
        expected, found = brackets(truth, tags), brackets(guess, tags)
        matched += (expected & found).total()
        wanted += expected.total()
        given += found.total()
        right_tags += sum(a == b for a, b in zip(tags, guess.tags(), strict=True))
        words += len(tags)
    return BracketScores(
        precision=matched / max(given, 1),
        recall=matched / max(wanted, 1),
        f1=2 * matched / max(given + wanted, 1),
        tag_accuracy=right_tags / words,
        sentences=len(gold),
        partial=sum(tree.label == PARTIAL for tree in parsed),
        skipped=skipped,
    )
