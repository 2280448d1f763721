import unicodedata

import nltk
import pytest

from gallae import GallaeError, GallaeWarning, Grammar
from gallae.syntax.rules import read_rules

KOREAN = """문장 -> 주어 서술어
주어 -> 명사 '가'
명사 -> '철수' | '영희'
서술어 -> '웃는다' | '달린다'
"""


def test_rules_are_those_that_nltk_reads():
    text = """
    # A comment, and then a start symbol that isn't the first.
    %start S
    NP/x -> "it's" '#' [0.25] | [0.25] | \\
            '|' NP/x [.5]
    S -> NP/x VP^<S>-1 [1.0]
    VP^<S>-1 -> '->' [1]
    """
    ours, peer = read_rules(text, "x"), nltk.PCFG.fromstring(text)
    assert ours.start == str(peer.start())
    assert list(ours.rules) == [
        (str(p.lhs()), tuple(f"'{s}'" if isinstance(s, str) else str(s) for s in p.rhs()), p.prob())
        for p in peer.productions()
    ]


def test_forms_that_nltk_refuses_but_people_type():
    grammar = Grammar.from_string("S->PRP$ N  # a comment\r\nPRP$ → 'my'\rN -> 'tea'")
    assert str(grammar.best(["my", "tea"])) == "(S (PRP$ my) (N tea))"


def test_a_rule_written_twice_gives_one_tree():
    (tree,) = Grammar.from_string("S -> 'a' [0.25] | 'b' [0.5]\nS -> 'a' [0.25]").parse(["a"])
    assert tree.probability == pytest.approx(0.5)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp949"])
def test_hangul_files_as_windows_saves_them(tmp_path, encoding):
    (path := tmp_path / "문법.cfg").write_text(KOREAN, encoding, newline="\r\n")
    tree = Grammar.from_file(path).best(["철수", "가", "웃는다"])
    assert str(tree) == "(문장 (주어 (명사 철수) 가) (서술어 웃는다))"


@pytest.mark.parametrize(("rules", "words"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_decomposed_hangul_matches_composed(rules, words):
    tokens = unicodedata.normalize(words, "영희 가 달린다").split()
    grammar = Grammar.from_string(unicodedata.normalize(rules, KOREAN))
    assert grammar.best(tokens).leaves() == tokens


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("S -> A\n\nA 'a'", "line 3: a rule starts with"),
        ("S -> A\nA -> 'a", "line 2: the quotation mark"),
        ("S -> A\nA -> ‘a’", "line 2: ‘ is a curly"),
        ("S -> 'a' \\\n | 'b'\nA -> B -> C", "line 3: it has a second arrow"),
        ("S -> 'a'\n | 'b'", "line 2: it starts with"),
        ("S -> 'a' .", "line 1: '.' cannot"),
        ("S -> 'a' [1.5]", "line 1: .* not a probability"),
        ("S -> 'a' [0,5] | 'b' [0,5]", "line 1: .* not a probability"),
        ("S -> 'a' [nan]", "not a probability"),
        ("S -> 'a' [0.5] 'b' [0.5]", "two probabilities"),
        ("S -> A [1]\nA -> 'a'", "line 2: a rule for A has no probability"),
        ("S -> A [1]\nA -> 'a' [0.4]", "line 2: the probabilities of A sum to 0.4"),
        ("%start T\nS -> 'a'", "line 1: the start symbol T"),
        ("%begin S", "line 1: the only directive"),
        ("# nothing", "has no rules"),
        (["S -> 'a'"], "Give one string"),
    ],
)
def test_an_error_names_its_line(text, message):
    with pytest.raises(GallaeError, match=message):
        Grammar.from_string(text)


def test_a_word_without_quotes_gets_a_warning():
    with pytest.warns(GallaeWarning, match="line 2: tea is neither"):
        Grammar.from_string("S -> N\nN -> 'cake' | tea")
