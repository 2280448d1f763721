import json
import pickle
import random
import unicodedata
from xml.etree import ElementTree

import nltk

from gallae.syntax.tree import MAX_DEPTH, Tree

KOREAN = Tree("문장", [Tree("NP", ["철수", "가"]), Tree("VP", [Tree("동사", ["웃는다"])])])


def random_tree(rng, depth):
    size = rng.randint(1, 4)
    children = [
        random_tree(rng, depth - 1) if depth and rng.random() < 0.6 else rng.choice(["a", "공원"])
        for _ in range(size)
    ]
    return Tree(rng.choice(["S", "NP", "아주긴이름의명사구"]), children)


def cells(line):
    return "".join(c * (2 if unicodedata.east_asian_width(c) == "W" else 1) for c in line)


def test_the_drawing_lines_up_with_wide_hangul():
    assert KOREAN.draw().splitlines() == [
        "      문장",
        "    ┌───┴────┐",
        "    │       VP",
        "    │        │",
        "   NP      동사",
        "  ┌─┴──┐     │",
        "철수  가  웃는다",
    ]


def test_every_line_of_a_drawing_meets_something_at_both_ends():
    rng = random.Random(0)
    for _ in range(100):
        tree = random_tree(rng, 3)
        lines = tree.draw().splitlines()
        assert lines[-1].split() == tree.leaves()
        grid = [cells(line) for line in lines]
        for row, line in enumerate(grid):
            for column, mark in enumerate(line):
                assert mark not in "│┌┐┬┼" or grid[row + 1][column] not in " ─"
                assert mark not in "│┴┼" or grid[row - 1][column] not in " ─"


def test_a_drawing_too_wide_for_the_terminal_turns_on_its_side():
    assert KOREAN.draw(width=10).splitlines() == [
        "문장",
        "├─ NP",
        "│  ├─ 철수",
        "│  └─ 가",
        "└─ VP",
        "   └─ 동사  웃는다",
    ]


def test_nltk_reads_the_bracketed_list():
    tree = Tree("S", [Tree("X", [":-)"]), Tree("N", ["New York"]), Tree("E", [])])
    assert nltk.Tree.fromstring(str(tree)).pos() == [(":--RRB-", "X"), ("New_York", "N")]
    assert "ε" in tree.draw()


def test_a_users_text_stays_text():
    tree = Tree("<b>", ["</text><script>&", "\x1b[2J\n\ud800"])
    texts = ElementTree.fromstring(tree.to_svg()).iter("{http://www.w3.org/2000/svg}text")
    assert [text.text for text in texts] == ["<b>", "</text><script>&", "�[2J��"]
    assert "\x1b" not in tree.draw() + tree.draw(width=1)


def test_the_deepest_tree_takes_every_form():
    tree = Tree("A", ["a"])
    for _ in range(MAX_DEPTH - 1):
        tree = Tree("A", [tree])
    assert str(tree).count("(") == MAX_DEPTH
    assert json.dumps(json.loads(json.dumps(tree.to_dict()))).count("label") == MAX_DEPTH
    assert tree.draw().count("A") == tree.draw(width=0).count("A") == MAX_DEPTH
    assert tree.to_svg().count(">A<") == MAX_DEPTH


def test_trees_compare_by_content():
    assert pickle.loads(pickle.dumps(KOREAN)) == KOREAN
    assert Tree("A", [Tree("B", ["a"]), "b"]) != Tree("A", [Tree("B", ["a", "b"])])
