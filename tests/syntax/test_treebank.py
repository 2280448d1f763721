import pytest

from gallae import GallaeError, GallaeWarning
from gallae.syntax.treebank import read_trees, score_trees


def read(text):
    return read_trees(text, "bank")


@pytest.mark.parametrize("wrapping", ["{}", "( {} )", "({})", "(TOP {})", "; note\r\n(ROOT\r{})"])
def test_empty_elements_and_function_tags_go(wrapping):
    text = (
        "(S-TPC=2 (NP-SBJ-1 (-NONE- *)) (VP (VB Go) (-LRB- -LRB-)\n(# #) (NP (NP (-NONE- *T*)))))"
    )
    (tree,) = read(wrapping.format(text))
    assert str(tree) == "(ROOT (S (VP (VB Go) (-LRB- -LRB-) (# #))))"
    assert tree.leaves() == ["Go", "(", "#"]


def test_a_tree_without_words_is_reported():
    with pytest.warns(GallaeWarning, match="first on line 2"):
        assert len(read("(S (N a))\n(S (-NONE- *))")) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(S (N a))\n( (S (N b))\n( (S (N c)))", "line 2: the tree that starts here never closes"),
        ("(S (N a))\n(S (N b)))", r"line 2: '\)' is outside"),
        ("text,label\n", "line 1: 'text,label' is outside"),
        ("(S (N a)\n(NP (N b) c))", "line 2: 'c' has no tag"),
        ("(S " * 100_000, "limit of 300 levels"),
        ("", "has no trees"),
    ],
    ids=range(6),
)
def test_an_error_names_its_line(text, message):
    with pytest.raises(GallaeError, match=message):
        read(text)


def test_scores_of_a_worked_example():
    words = "(N John)", "(V saw)", "(N Mary)", "(PP (P in) (NP (N town)))"
    gold = read("(S (NP {}) (VP {} (NP {}) {}) (. .))".format(*words))
    guess = read("(S (NP {}) (VP {} (NP (NP {}) {} (X .))))".format(*words))
    # Six brackets match, since the full stop is outside every span. The guess has a seventh.
    scores = score_trees(gold, guess)
    assert (scores.precision, scores.recall, scores.f1) == (6 / 7, 1, 12 / 13)
    assert scores.tag_accuracy == 5 / 6


def test_a_repeated_bracket_must_be_found_twice():
    scores = score_trees(read("(NP (NP (PRT (R up))))"), read("(NP (ADVP (R up)))"))
    assert (scores.precision, scores.recall) == (1, 2 / 3)
