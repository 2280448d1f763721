"""Each method against brute force, a plain implementation or scikit-learn."""

import ast
import re
from collections import Counter, defaultdict
from itertools import chain, pairwise, product

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import gallae
from gallae.files.corpora.tagged import read_corpus
from gallae.tagging import hashing as h
from gallae.tagging.backoff import Backoff, word_keys
from gallae.tagging.batch import pack
from gallae.tagging.brill import KNOWN, TAG, learn_rules, rule_templates
from gallae.tagging.crf import expect
from gallae.tagging.features import Extractor, as_array
from gallae.tagging.method import TrainingCorpus
from gallae.tagging.tree import _telling
from gallae.tagging.viterbi import Chain
from gallae.tagging.weights import Weights


@pytest.fixture(scope="module")
def training(examples):
    return read_corpus(examples / "pos_train.txt")


@pytest.fixture(scope="module")
def unseen(examples):
    return read_corpus(examples / "pos_test.txt").sentences


def lesson_of(corpus):
    names, targets = np.unique(list(chain(*corpus.tags)), return_inverse=True)
    return TrainingCorpus(pack(corpus.sentences), targets, names.tolist(), 0, print)


def path_scores(scores, transitions):
    edge = scores.shape[1]
    return {
        path: scores[range(len(path)), path].sum()
        + sum(transitions[move] for move in pairwise([edge, *path, edge]))
        for path in product(range(edge), repeat=len(scores))
    }


@pytest.mark.parametrize(("size", "longest"), [(2, 7), (5, 4), (8, 3), (11, 3)])
@pytest.mark.parametrize("spread", [0.2, 5])
def test_viterbi_finds_the_best_of_all_paths(size, longest, spread):
    random = np.random.default_rng(size)
    transitions = random.normal(size=(size + 1, size + 1))
    offsets = np.cumsum([0, 0, *range(1, longest + 1), 0, longest])
    scores = random.normal(0, spread, (offsets[-1], size))
    found = Chain(transitions, np.arange(size)).decode(scores, offsets)
    for start, end in pairwise(offsets):
        if end > start:
            paths = path_scores(scores[start:end], transitions)
            assert tuple(found[start:end]) == max(paths, key=paths.get)


@pytest.mark.parametrize("length", [1, 2, 5])
def test_forward_backward_sums_over_all_paths(length):
    random = np.random.default_rng(length)
    scores, transitions = (random.normal(size=s).astype(np.float32) for s in ((length, 3), (4, 4)))
    paths = path_scores(scores, transitions)
    total, states, moves = np.exp([*paths.values()]).sum(), np.zeros((length, 3)), np.zeros((4, 4))
    for path, score in paths.items():
        states[range(length), path] += np.exp(score) / total
        for move in pairwise([3, *path, 3]):
            moves[move] += np.exp(score) / total
    pairs = np.zeros((4, 4), np.float32)
    np.testing.assert_allclose(expect(scores, transitions, pairs), states, atol=1e-5)
    np.testing.assert_allclose(pairs, moves, atol=1e-5)


def test_sparse_weights_add_up_like_dense_ones():
    random = np.random.default_rng(0)
    dense = random.integers(-3, 4, (30, 19)) * (random.random((30, 19)) < 0.15)
    keys = random.integers(1, 2**63, 31).astype(np.uint64)
    weights, rows = Weights.pruned(keys, dense, 0), random.integers(31, size=(6, 50))
    expected = np.vstack([dense, np.zeros(19)])[rows].sum(axis=0)
    np.testing.assert_array_equal(weights.total(weights.table.find(keys[rows])), expected)


def test_keys_are_equal_exactly_where_features_are(unseen):
    sentences = [["one"], [], *unseen]
    template = [(h.LOWER, -2), (h.SUFFIX + 1, 0), (h.PREFIX, 1)]
    batch, features = pack(sentences), []
    for sentence in sentences:
        words = [None, None, *(word.lower() for word in sentence), None]
        for before, word, after in zip(words, words[2:], words[3:], strict=False):
            features.append((before, word[-2:], after and after[0]) if len(word) > 1 else None)
    keys = h.combine(batch.attributes, batch.offsets, as_array([template]))[0].tolist()
    assert [key == 0 for key in keys] == [feature is None for feature in features]
    assert len(set(zip(keys, features, strict=True))) == len(set(keys)) == len(set(features))


def test_the_suffix_model_is_witten_bell_smoothing():
    words = ["walked", "talked", "red", "bed", "fled", "sings", "bed", "bed", "Bed"]
    states = np.array([0, 0, 1, 2, 0, 0, 2, 0, 2])
    model = Backoff.fit(word_keys(pack([words])), states, 3, {"suffix": 3, "rare": 1})
    rare = [word for word in words if words.count(word) == 1 and word.lower() != "bed"]

    def plain(word):
        # Initial, shape and suffixes are counted on rare words, which here are all in lower case.
        links = [(rare, 5)] * 2 + [([w for w in rare if w[-n:] == word[-n:]], 5) for n in (1, 2, 3)]
        links += [([w for w in words if w.lower() == word], 0.3), ([word], 0.5)]
        chances = np.bincount(states) / len(states)
        for group, strength in links:
            counts = np.bincount(states[np.isin(words, group)], minlength=3)
            if counts.any():
                weight = strength * np.count_nonzero(counts)
                chances = (counts + weight * chances) / (counts.sum() + weight)
        return chances

    asked = ["baked", "bed", "red", "zzz", "rings"]
    found = model.chances(word_keys(pack([asked])))
    np.testing.assert_allclose(found, [plain(word) for word in asked], rtol=1e-5)


def test_the_hmm_approaches_relative_frequencies():
    sentences = [["a", "b"], ["b", "b", "a"], ["a"], ["b", "a"], ["a", "a", "b"]]
    tags = [["X", "Y"], ["Y", "X", "X"], ["Y"], ["Y", "Y"], ["X", "X", "Y"]]
    tagger = gallae.train_tagger(sentences * 2000, tags * 2000, "hmm", word_states=0)
    moves = Counter(move for row in tags for move in pairwise(["", *row, ""]))
    emitted = Counter(zip(chain(*tags), chain(*sentences), strict=True))
    uses = Counter(source for source, _ in moves.elements())

    def chance(words, path):
        steps = [moves[a, b] / uses[a] for a, b in pairwise(["", *path, ""])]
        return np.prod(
            [*steps, *(emitted[t, w] / uses[t] for t, w in zip(path, words, strict=True))]
        )

    for words in chain.from_iterable(product("ab", repeat=n) for n in range(1, 6)):
        best = max(chance(words, path) for path in product("XY", repeat=len(words)))
        assert chance(words, tagger.tag([words])[0]) == pytest.approx(best, rel=0.01)


def test_word_states_let_the_hmm_see_the_word_before():
    sentences, tags = [["aa", "go"], ["bb", "go"]] * 30, [["P", "N"], ["P", "V"]] * 30
    assert gallae.train_tagger(sentences, tags, "hmm").tag(sentences[:2]) == tags[:2]
    plain = gallae.train_tagger(sentences, tags, "hmm", word_states=0).tag(sentences[:2])
    assert plain[0] == plain[1]


def test_transitions_are_probabilities(training):
    tagger = gallae.train_tagger(training.sentences * 3, training.tags * 3, "hmm")
    assert len(tagger._model.chain) > len(tagger.tags)
    np.testing.assert_allclose(np.exp(tagger._model.chain.transitions).sum(axis=1), 1, rtol=1e-5)


def indicators(keys, columns):
    return np.array([np.isin(columns, token) for token in keys.T], np.float32)


@pytest.mark.parametrize(
    ("method", "peer"),
    [("maxent", LogisticRegression(C=0.3, max_iter=500)), ("svm", LinearSVC(C=0.3))],
)
def test_pointwise_scores_agree_with_scikit_learn(training, unseen, method, peer):
    lesson = lesson_of(training)
    extractor, keys = Extractor.fit(lesson)
    distinct, counts = np.unique(keys[keys != 0], return_counts=True)
    columns, new = distinct[counts >= 2], extractor.keys(pack(unseen))
    peer.fit(indicators(keys, columns), lesson.targets)
    expected = peer.decision_function(indicators(new, columns))
    tagger = gallae.train_tagger(training.sentences, training.tags, method, C=0.3, prune=0)
    weights = tagger._model.weights
    scores = weights.total(weights.table.find(new))
    assert np.abs(scores - expected).mean() < 0.05 * expected.std()
    assert list(chain(*tagger.tag(unseen))) == [tagger.tags[i] for i in scores.argmax(axis=1)]


def test_the_tree_is_walked_as_scikit_learn_walks_it(training, unseen):
    lesson = lesson_of(training)
    extractor, keys = Extractor.fit(lesson)
    columns = _telling(keys, lesson, 200).keys
    peer = DecisionTreeClassifier(random_state=0)
    peer.fit(csr_matrix(indicators(keys, columns)), list(chain(*training.tags)))
    tagger = gallae.train_tagger(
        training.sentences, training.tags, "tree", features=200, min_leaf=1
    )
    expected = peer.predict(indicators(extractor.keys(pack(unseen)), columns))
    assert list(chain(*tagger.tag(unseen))) == expected.tolist()


def holds(condition, words, tags, at, known):
    """Reads one condition of a printed rule."""
    subject, verb, value = re.fullmatch(
        r"(.*?) (is|starts with|ends with) (.*)", condition
    ).groups()
    for phrase, step in {"previous": -1, "next": 1, "two before": -2, "two after": 2}.items():
        at += step * (phrase in subject)
    if not 0 <= at < len(words) or value == "outside the sentence":
        return not 0 <= at < len(words) and value == "outside the sentence"
    if "tag" in subject:
        return tags[at] == value
    word = words[at]
    folded = re.sub(r"\d", "0", word.lower())
    named = {
        "known": folded in known,
        "unknown": folded not in known,
        "a capital": word[0].isupper(),
        "a small letter": word[0].islower(),
        "a digit": word[0].isdigit(),
    }
    if value in named:
        return named[value]
    test = {"is": folded.__eq__, "starts with": folded.startswith, "ends with": folded.endswith}
    return test[verb](ast.literal_eval(value))


def replay(rule, words, tags, known):
    old, new, conditions = re.fullmatch(r"(\S+) -> (\S+) if (.*)", rule).groups()
    conditions = conditions.split(" and ")
    return [
        new if tag == old and all(holds(c, words, tags, at, known) for c in conditions) else tag
        for at, tag in enumerate(tags)
    ]


def test_printed_rules_are_what_the_brill_tagger_does(training, unseen):
    start = gallae.train_tagger(training.sentences, training.tags, "brill", rules=0)
    tagger = gallae.train_tagger(training.sentences, training.tags, "brill", min_gain=1)
    known = {re.sub(r"\d", "0", word.lower()) for word in chain(*training.sentences)}
    random = np.random.default_rng(0)
    words = list(chain(*training.sentences[:20], *unseen))
    sentences = [*unseen, *random.choice(words, (150, 5)).tolist()]
    rows = start.tag(sentences)
    for rule in tagger.rules():
        rows = [replay(rule, *pair, known) for pair in zip(sentences, rows, strict=True)]
    assert rows == tagger.tag(sentences) != start.tag(sentences)


def test_brill_takes_the_best_rule_first_and_leaves_none_that_gains(training):
    lesson = lesson_of(training)
    attributes, offsets = lesson.batch.attributes, lesson.batch.offsets.tolist()
    attributes[TAG], attributes[KNOWN] = lesson.tags.index("NOUN") + 1, 1

    def errors():
        return int((attributes[TAG] != lesson.targets + 1).sum())

    def best_gain():
        rows, truths = attributes.tolist(), defaultdict(Counter)
        for number, template in enumerate(rule_templates(0).tolist()):
            for start, end in pairwise(offsets):
                for at in range(start, end):
                    parts = [(a, at + distance) for a, distance in template if a >= 0]
                    values = [rows[a][i] if start <= i < end else None for a, i in parts]
                    if 0 not in values:
                        truths[number, *values][lesson.targets[at] + 1] += 1
        return max(max(count.values()) - count[key[1]] for key, count in truths.items())

    first, remaining = best_gain(), [errors()]
    remaining += [errors() for _ in learn_rules(lesson, 2)]
    gains = -np.diff(remaining)
    assert gains[0] == first
    assert gains.min() >= 2 > best_gain()


def test_a_crfs_chances_sum_its_paths():
    tagger = gallae.train_tagger([["a", "b", "a"], ["b", "b"]], [[*"XYZ"], [*"YX"]], epochs=2)
    batch, chain = pack([["b", "a", "c"]]), tagger._model.chain
    scores, expected = tagger._model.scores(batch), np.zeros((3, 3))
    for path in product(range(3), repeat=3):
        moves = sum(chain.transitions[step] for step in pairwise([3, *path, 3]))
        expected[range(3), path] += np.exp((scores[range(3), path].sum() + moves) / 2)
    expected /= expected.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(tagger._model.chances(batch, 3, temperature=2), expected, atol=1e-5)
