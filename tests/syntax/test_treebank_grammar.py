import math
import random
from pathlib import Path

import numpy as np
import pytest
from nltk.grammar import CFG, Nonterminal, ProbabilisticProduction
from nltk.parse import ViterbiParser

from gallae import GallaeError, Grammar
from gallae.files.archive import read_archive, write_archive
from gallae.runtime.threads import limit_threads
from gallae.syntax.tree import Tree
from gallae.syntax.treebank import read_trees
from gallae.syntax.treebank_grammar import (
    evaluate_grammar,
    learn_grammar,
    load_grammar,
    save_grammar,
)

# Saved by the first release. It is never regenerated.
FORMAT_1 = Path(__file__).parent / "fixtures" / "format-1.grammar"


def read(path):
    return read_trees(path.read_text("utf-8"), path.name)


@pytest.fixture(scope="module")
def trees(examples):
    return read(examples / "treebank.ptb")


def random_tree(rng, depth):
    if depth == 0 or rng.random() < 0.3:
        return Tree(rng.choice("xy"), [rng.choice("abc")])
    return Tree(rng.choice("AB"), [random_tree(rng, depth - 1) for _ in range(rng.randint(1, 4))])


def nltk_best(grammar, words):
    rules = [
        ProbabilisticProduction(Nonterminal(lhs), [Nonterminal(s) for s in rhs if s >= 0], prob=p)
        for (lhs, *rhs), p in zip(grammar.rules.tolist(), grammar.probabilities, strict=True)
    ]
    for (position, symbol), cost in np.ndenumerate(grammar.leaf_costs(words)):
        if cost < math.inf:
            rules.append(
                ProbabilisticProduction(Nonterminal(symbol), [position], prob=math.exp(-cost))
            )
    return next(ViterbiParser(CFG(Nonterminal(0), rules)).parse(range(len(words))), None)


def test_viterbi_agrees_with_nltk():
    rng = random.Random(0)
    for _ in range(6):
        grammar = learn_grammar([Tree("ROOT", [random_tree(rng, 3)]) for _ in range(20)])
        for length in (1, 3, 5):
            words = rng.choices("abcz", k=length)
            tree = grammar.best_rooted(words)
            assert tree.leaves() == words
            assert math.isclose(tree.probability, nltk_best(grammar, words).prob(), rel_tol=1e-4)


def test_probabilities_are_relative_frequencies_given_the_parent():
    # An NP is a pronoun in 3 of 4 subjects, and in no object.
    text = (
        "(S (NP (P I)) (VP (V see) (NP (N it))))" * 3 + "(S (NP (N it)) (VP (V see) (NP (N it))))"
    )
    grammar = learn_grammar(read_trees(text, "x"))
    assert sorted(grammar.probabilities[grammar.probabilities < 1]) == [0.25, 0.75]
    assert grammar.best_rooted(["I", "see", "I"], ["P", "V", "P"]).label == "PARTIAL"


def test_binarising_is_undone_and_allows_longer_rules():
    grammar = learn_grammar(read_trees("(NP (D the) (J big) (J red) (J old) (N bus))", "x"))
    tree = grammar.best(["the", "big", "big", "red", "old", "bus"])
    assert str(tree) == "(NP (D the) (J big) (J big) (J red) (J old) (N bus))"


def test_unknown_words_are_tagged_by_their_shape_and_ending(trees):
    grammar = learn_grammar(trees)
    assert grammar.best(["The", "toaster", "exploded", "."]).tags() == ["DT", "NN", "VBD", "."]
    assert grammar.best(["We", "paid", "on", "Friday", "."]).tags()[3] == "NNP"


def test_an_unparsable_sentence_gives_its_largest_phrases(trees):
    tree = learn_grammar(trees).best_rooted([".", "the", "box"], [".", "DT", "NN"])
    assert str(tree) == "(PARTIAL (. .) (NP (DT the) (NN box)))"


def test_scores_do_not_depend_on_threads(trees):
    grammar = learn_grammar(trees[:6])
    with limit_threads(1):
        alone = evaluate_grammar(grammar, trees, gold_tags=False)
    with limit_threads(3):
        assert evaluate_grammar(grammar, trees, gold_tags=False) == alone
    assert 0.5 < alone.f1 < 1


def test_saving_changes_nothing(trees, tmp_path):
    grammar = learn_grammar(trees)
    save_grammar(grammar, tmp_path / "g")
    for tree in trees:
        before, after = (g.best(tree.leaves()) for g in (grammar, load_grammar(tmp_path / "g")))
        assert (before, before.probability) == (after, after.probability)


def test_the_first_format_still_opens():
    grammar = Grammar.from_file(FORMAT_1)
    tree = grammar.best(["Mary", "sent", "the", "lamp", "."])
    assert str(tree) == "(S (NP (NNP Mary)) (VP (VBD sent) (NP (DT the) (NN lamp))) (. .))"
    with pytest.raises(GallaeError, match=r"Use best"):
        grammar.parse(["Mary"])
    with pytest.raises(GallaeError, match="empty"):
        grammar.best([])


@pytest.mark.parametrize(
    ("name", "value"),
    [("rules", 10**6), ("rules", -2), ("probabilities", 2), ("lexicon", 10**6), ("lexicon", 0)],
)
def test_a_damaged_file_never_reaches_the_kernel(tmp_path, name, value):
    archive = read_archive(FORMAT_1, "grammar", 1)
    archive.arrays[name][0] = value
    write_archive(tmp_path / "g", "grammar", 1, archive.settings, archive.arrays)
    with pytest.raises(GallaeError, match="damaged"):
        Grammar.from_file(tmp_path / "g")


@pytest.mark.corpus
def test_bracket_f1_on_real_trees(corpora):
    train, test = (read(corpora / "masc_trees" / f"{name}.ptb") for name in ("train", "test"))
    assert evaluate_grammar(learn_grammar(train), test, gold_tags=True, max_words=40).f1 >= 0.70
