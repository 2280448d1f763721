"""The four strategies, against worked examples, NLTK and a search by brute force."""

import math
import random
from itertools import islice, product

import nltk
import pytest

from gallae import GallaeError, Grammar

pytestmark = pytest.mark.filterwarnings("ignore::gallae.GallaeWarning")

STRATEGIES = list(product(["top-down", "bottom-up"], ["depth-first", "breadth-first"]))
TEA = "NP -> NP 'and' NP | 'tea'"
each_strategy = pytest.mark.parametrize("strategy", STRATEGIES, ids="/".join)


@pytest.fixture(scope="module")
def toy(examples):
    return Grammar.from_file(examples / "toy.cfg")


def shape(tree):
    if isinstance(tree, str):
        return tree
    if isinstance(tree, nltk.Tree):
        return (tree.label(), *map(shape, tree))
    return (tree.label, *map(shape, tree.children))


def random_rules(rng, empty):
    rules = {}
    for lhs in "SAB":
        sizes = [rng.choice([0, 1, 1, 2, 2, 3] if empty else [1, 2, 2, 3]) for _ in range(2)]
        sides = [rng.choices(["S", "A", "B", "A", "B", "'a'", "'b'"], k=size) for size in sizes]
        rules[lhs] = list(dict.fromkeys([*map(" ".join, sides), rng.choice(["'a'", "'b'"])]))
    return rules


def written(rules):
    return "\n".join(f"{lhs} -> {' | '.join(sides)}" for lhs, sides in rules.items())


def brute_force(rules, symbol, words, above=frozenset()):
    """Every tree in which no category repeats over the same words."""
    if symbol.startswith("'"):
        return [words[0]] if words == [symbol[1:-1]] else []
    if (key := (symbol, len(words))) in above:
        return []

    def sequences(symbols, rest):
        if not symbols:
            return [] if rest else [()]
        return [
            (head, *tail)
            for cut in (range(len(rest) + 1) if symbols[1:] else [len(rest)])
            for tail in sequences(symbols[1:], rest[cut:])
            for head in brute_force(rules, symbols[0], rest[:cut], above | {key})
        ]

    return [(symbol, *parts) for side in rules[symbol] for parts in sequences(side.split(), words)]


@each_strategy
def test_worked_examples(toy, strategy):
    (tree,) = toy.parse(["John", "ate", "the", "apple"], *strategy)
    assert str(tree) == "(S (NP John) (VP (V ate) (NP (Det the) (N apple))))"

    forest = toy.parse(["John", "saw", "Mary", "in", "the", "park"], *strategy)
    assert forest.count() == 2
    assert [(a.kind, a.start, a.end) for a in forest.ambiguities] == [("structural", 1, 6)]

    forest = toy.parse(["Time", "flies", "like", "an", "arrow"], *strategy)
    assert forest.count() == 2
    assert [(a.kind, a.text, a.readings) for a in forest.ambiguities] == [
        ("lexical", "flies", ("N", "V")),
        ("lexical", "like", ("P", "V")),
    ]


def test_a_sentence_can_have_both_kinds_of_ambiguity(toy):
    forest = toy.parse(["Time", "flies", "like", "an", "arrow", "in", "the", "park"])
    assert forest.count() == 4
    assert {a.kind for a in forest.ambiguities} == {"lexical", "structural"}


@each_strategy
def test_thirty_teas_are_counted_without_being_listed(strategy):
    words = " and ".join(["tea"] * 30).split()
    forest = Grammar.from_string(TEA).parse(words, *strategy)
    assert forest.count() == 1_002_242_216_651_368
    trees = list(islice(forest, 50))
    assert len(set(trees)) == 50
    assert all(tree.leaves() == words for tree in trees)


@pytest.mark.parametrize("empty", [False, True])
def test_every_strategy_agrees_with_nltk(empty):
    rng = random.Random(0)
    ambiguous = 0
    for _ in range(250):
        text = written(random_rules(rng, empty))
        words = rng.choices("ab", k=rng.randint(1, 5))
        forests = [Grammar.from_string(text).parse(words, *strategy) for strategy in STRATEGIES]
        # Which trees NLTK keeps of a cycle depends on the order in which it meets them.
        if forests[0].cyclic or forests[0].count() > 300:
            continue
        peer = nltk.ChartParser(nltk.CFG.fromstring(text))
        known = all(f"'{word}'" in text for word in words)
        expected = {shape(tree) for tree in peer.parse(words)} if known else set()
        for forest in forests:
            assert forest.count() == len(expected), text
            assert {shape(tree) for tree in forest} == expected, text
            assert list(forest) == list(forests[0])
            assert bool(forest.ambiguities) == (len(expected) > 1), text
        ambiguous += len(expected) > 1
    assert ambiguous >= 20


def test_cycles_keep_exactly_the_trees_that_repeat_no_phrase():
    rng = random.Random(1)
    cyclic = 0
    for _ in range(200):
        rules, words = random_rules(rng, empty=True), rng.choices("ab", k=rng.randint(0, 2))
        grammar = Grammar.from_string(written(rules))
        if grammar.parse(words).count() > 100:
            continue
        expected = brute_force(rules, "S", words)
        for strategy in STRATEGIES:
            forest = grammar.parse(words, *strategy)
            assert forest.count() == len(expected), rules
            assert {shape(tree) for tree in forest} == set(expected), rules
        cyclic += forest.cyclic
    assert cyclic >= 20


def test_trees_come_most_probable_first_and_the_first_is_nltks():
    rng = random.Random(2)
    parsed = 0
    for _ in range(150):
        rules = random_rules(rng, empty=False)
        for lhs, sides in rules.items():
            weights = [rng.random() + 0.1 for _ in sides]
            pairs = zip(sides, weights, strict=True)
            rules[lhs] = [f"{side} [{weight / sum(weights):.6f}]" for side, weight in pairs]
        words = rng.choices("ab", k=4)
        if forest := Grammar.from_string(written(rules)).parse(words):
            odds = [tree.probability for tree in islice(forest, 100)]
            assert odds == sorted(odds, reverse=True)
            (best,) = nltk.ViterbiParser(nltk.PCFG.fromstring(written(rules))).parse(words)
            assert math.isclose(odds[0], best.prob())
            parsed += 1
    assert parsed >= 20


def test_each_strategy_takes_its_own_steps(toy):
    traces = {}
    for strategy in STRATEGIES:
        steps = traces[strategy] = []
        toy.parse(["John", "ate", "the", "apple"], *strategy, trace=steps.append)
    assert len({tuple(steps) for steps in traces.values()}) == 4

    def first(direction, search):
        return [step.edge for step in traces[direction, search][:3]]

    down = ["S -> • NP VP", "NP -> • 'John'"]
    assert first("top-down", "depth-first") == [*down, "NP -> 'John' •"]
    assert first("top-down", "breadth-first") == [*down, "NP -> • Det N"]
    assert first("bottom-up", "depth-first")[:2] == ["NP -> 'John' •", "S -> NP • VP"]
    assert first("bottom-up", "breadth-first")[:2] == ["NP -> 'John' •", "V -> 'ate' •"]


@each_strategy
@pytest.mark.parametrize(
    ("sentence", "position", "expected", "words"),
    [
        ("and tea", 0, ("tea",), "fails at 'and', word 1"),
        ("tea and", 2, ("tea",), "fails at the end"),
        ("tea tea", 1, ("and",), "Expected 'and' or the end"),
        ("tea and cake", 2, (), "lacks 'cake'"),
        ("", 0, ("tea",), "fails at the end"),
    ],
)
def test_a_failure_says_where_and_why(strategy, sentence, position, expected, words):
    forest = Grammar.from_string(TEA).parse(sentence.split(), *strategy)
    assert (forest.count(), list(forest), forest.ambiguities) == (0, [], [])
    assert (forest.failure.position, forest.failure.expected) == (position, expected)
    assert words in str(forest.failure)


def test_best_raises_the_failure():
    assert str(Grammar.from_string(TEA).best(["tea"])) == "(NP tea)"
    with pytest.raises(GallaeError, match="fails at 'and'"):
        Grammar.from_string(TEA).best(["and"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tea and tea"], "single string"),
        ([None], "list of words"),
        ([["tea", 3]], "Token 2"),
        ([["tea"] * 201], "more than 200 words"),
        ([["tea"], "sideways"], "top-down or bottom-up"),
        ([["tea"], "top-down", "best"], "depth-first or breadth-first"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(GallaeError, match=message):
        Grammar.from_string(TEA).parse(*arguments)


@pytest.mark.parametrize("rule", ["S -> S 'a' | 'a'", "S -> 'a' S | 'a'"])
def test_the_longest_sentence_may_branch_one_way(rule):
    (tree,) = Grammar.from_string(rule).parse(["a"] * 200)
    assert tree.depth == 200


@pytest.mark.parametrize(("body", "last", "words"), [("A{0}", "'a'", ["a"]), ("A{0} A{0}", "", [])])
def test_a_tree_that_is_too_deep_or_too_large_is_refused(body, last, words):
    rules = [f"A{i} -> {body.format(i + 1)}" for i in range(3000)]
    forest = Grammar.from_string("\n".join([*rules, f"A3000 -> {last}"])).parse(words)
    assert forest.count() == 1
    with pytest.raises(GallaeError, match="limit of 300 levels"):
        next(iter(forest))


def test_a_count_too_long_to_print_is_refused():
    rules = [f"A{i} -> A{i + 1} A{i + 1} |" for i in range(60)]
    with pytest.raises(GallaeError, match="4,000 digits"):
        Grammar.from_string("\n".join([*rules, "A60 ->"])).parse([]).count()


def test_endless_work_is_refused(monkeypatch):
    monkeypatch.setattr("gallae.syntax.chart.MAX_STEPS", 5000)
    monkeypatch.setattr("gallae.syntax.packing._MAX_CYCLE_VISITS", 5000)
    with pytest.raises(GallaeError, match="limit of 5,000 steps"):
        Grammar.from_string("S -> S S | 'a'").parse(["a"] * 100)
    everything = " | ".join(f"A{i}" for i in range(25))
    with pytest.raises(GallaeError, match="cycles through"):
        Grammar.from_string("\n".join(f"A{i} -> {everything} | 'a'" for i in range(25))).parse(
            ["a"]
        )
