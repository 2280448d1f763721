import random
from itertools import islice

import pytest

from gallae.syntax.bundled import bundled_rules, largest_phrases, terminals
from gallae.syntax.chart import fill_chart
from gallae.syntax.forest import Forest
from gallae.syntax.rules import is_terminal


def parse(korean, symbols):
    tags = ["word"] * len(symbols)
    return Forest(fill_chart(bundled_rules(korean), symbols, "top-down", "depth-first"), tags, True)


def sample(rules, rng):
    tags, pending = [], [rules.start]
    while pending and len(tags) + len(pending) <= 16:
        if is_terminal(symbol := pending.pop()):
            tags.append(symbol[1:-1])
        else:
            choices = [rule for rule in rules.rules if rule.lhs == symbol]
            pending += reversed(rng.choices(choices, [r.probability for r in choices])[0].rhs)
    return [] if pending else tags


@pytest.mark.parametrize("korean", [False, True])
def test_hidden_categories_never_make_two_trees_look_alike(korean):
    rng = random.Random(0)
    sentences = [tags for _ in range(200) if (tags := sample(bundled_rules(korean), rng))]
    assert len(sentences) > 50
    for tags in sentences:
        trees = list(islice(parse(korean, tags), 15))
        assert len(set(trees)) == len(trees) > 0, tags
        assert "(_" not in str(trees[0]) and "^" not in str(trees[0])


@pytest.mark.parametrize(
    ("korean", "tags", "phrases"),
    [
        (False, "PRP VBD DT NN .", "S NP VP NP"),
        (False, "MD PRP VB NNS .", "SQ NP VP NP"),
        (False, "VB DT NN", "S VP NP"),
        (False, "DT NN WDT VBD VBZ JJ", "S NP NP SBAR WHNP VP VP ADJP"),
        (True, "NNP JKS NNG JKO VV EP EF SF", "S NP_SBJ NP VP NP_OBJ NP VP"),
        (True, "VA ETM NNG JKO NNG XSV EF", "VP NP_OBJ NP VP NP VP"),
    ],
)
def test_the_first_tree_is_the_ordinary_reading(korean, tags, phrases):
    tree = next(iter(parse(korean, tags.split())))
    nodes = [node for node in tree.walk() if not isinstance(node, str) and node.word is None]
    assert [node.label for node in nodes] == ["ROOT", *phrases.split()]


def test_largest_phrases_keep_every_word():
    words, tags = ["of", "?", "the", "cat", "in", "town", "%"], "IN . DT NN IN NN ZZ"
    assert str(largest_phrases(bundled_rules(False), words, tags.split())) == (
        "(PARTIAL (IN of) (. ?) (NP (NP (DT the) (NN cat)) (PP (IN in) (NP (NN town)))) (ZZ %))"
    )


@pytest.mark.parametrize(
    ("sentence", "tags", "count"),
    [
        ("We saw this", "PRP VBD DT", 1),
        ("We saw the", "PRP VBD DT", 0),
        ("Every month we paid", "DT NN PRP VBD", 1),
        ("Every lamp we paid", "DT NN PRP VBD", 0),
    ],
)
def test_articles_need_a_noun_and_only_nouns_of_time_are_adverbials(sentence, tags, count):
    forest = parse(False, terminals(sentence.split(), [{tag: 1} for tag in tags.split()]))
    assert [tree.children[0].label for tree in forest].count("S") == count
