"""Every kernel's plain form against its compiled one, bit for bit, on random texts."""

import pickle
import unicodedata
import warnings

import numpy as np
import pytest
from scipy.special import softmax

import gallae
from gallae.classify.decision import Decision, FitBar, reported_probabilities
from gallae.classify.quantized import quantize
from gallae.classify.rows import Rows
from gallae.evaluation import splits
from gallae.features.counting import learn_vocabulary
from gallae.features.ngrams import Ngrams
from gallae.model.batch import TextBatch
from gallae.model.familiarity import Familiarity, text_hashes
from gallae.model.table_sums import TableSums, TermTable
from gallae.model.views import View
from gallae.runtime.kernels import running
from gallae.runtime.threads import limit_threads
from gallae.text.masking import Masking
from gallae.text.normalize import normalize
from gallae.text.packing import unpack
from gallae.training.audit import duplicates

PIECES = [
    *"aabC 7?.ㅋ가가나닭漢🙂\t\u200bＡ\ud800\x1f",
    "  ",
    " the ",
    "e\u0301",
    " 배송이 ",
    "ababab",
]
VIEWS = [
    View(Ngrams("word", 1, 2, edges=True, punctuation=True)),
    View(Ngrams("word", 2, 3)),
    View(Ngrams("char", 1, 4, edges=True)),
    View(Ngrams("char_wb", 2, 5)),
    View(Ngrams("jamo", 2, 7, edges=True)),
    View(Ngrams("pair", 1, 2, punctuation=True)),
    View(Ngrams("char", 1, 4, edges=True), crop=-10),
    View(Ngrams("pair", 1, 2), crop=12),
    View(Ngrams("pair", 2, 2)),
    View(Ngrams("char", 4, 4)),
    View(Ngrams("word", 1, 1)),
]


def random_texts(seed, rows=25):
    random = np.random.default_rng(seed)
    sizes = random.integers(25, size=rows)
    return ["", *("".join(PIECES[n] for n in random.integers(len(PIECES), size=s)) for s in sizes)]


def assert_same_in_both_forms(work):
    with running("plain"):
        plain = work()
    with running("compiled"):
        compiled = work()
    for one, other in zip(plain, compiled, strict=True):
        np.testing.assert_array_equal(one, other, strict=True)


@pytest.mark.parametrize("min_df", [1, 2, 99])
@pytest.mark.parametrize("view", [*VIEWS, View(Ngrams("word", 1, 2, stop_words=("the",)))], ids=str)
def test_counting(view, min_df):
    def work():
        learnt = learn_vocabulary(view.ngrams, view.read(TextBatch(random_texts(min_df))), min_df)
        vocabulary, new = learnt.vocabulary, random_texts(5)
        some = vocabulary.select(np.arange(0, vocabulary.size, 2))
        return (
            vocabulary.parents,
            vocabulary.last_symbols,
            learnt.document_frequencies,
            *learnt.count(),
            *some.count(view.read(TextBatch(new))),
            *view.locate(some, TextBatch(new[3:4])),
        )

    assert_same_in_both_forms(work)


def test_a_very_long_word_is_known_again():
    texts = normalize(["ab" * 600 + " cd", "cd"])
    for form in ("plain", "compiled"):
        with running(form):
            counts = learn_vocabulary(Ngrams("word", 1, 1), texts).vocabulary.count(texts)
        assert counts.indices.tolist() == [0, 1, 1]


def random_sums(labels, units, views):
    random, tables = np.random.default_rng(labels), []
    for number, view in enumerate(views):
        vocabulary = learn_vocabulary(view.ngrams, view.read(TextBatch(random_texts(0)))).vocabulary
        columns = units if units and number % 2 else labels + units
        weights = random.normal(size=(vocabulary.size, columns))
        tables.append(TermTable(view, vocabulary, quantize(weights)))
    layer = random.normal(size=units), random.normal(size=(units, labels))
    return TableSums(tables, *(layer if units else ()), bias=random.normal(size=labels))


@pytest.mark.parametrize(("labels", "units"), [(2, 0), (15, 0), (17, 0), (3, 8), (20, 32)])
def test_the_fused_call_scores_like_the_steps_alone_or_in_a_batch(labels, units):
    sums, texts = random_sums(labels, units, VIEWS), random_texts(1, 6) + random_texts(0)[1:4]
    with running("plain"):
        expected = sums.scores(TextBatch(texts))
    assert len(np.unique(expected, axis=0)) > 6
    with running("compiled"), limit_threads(3):
        assert np.array_equal(sums.scores(TextBatch(texts * 80)), np.tile(expected, (80, 1)))
        copy = pickle.loads(pickle.dumps(sums))
        del sums
        assert np.array_equal(np.vstack([copy.scores(TextBatch([x])) for x in texts]), expected)


@pytest.mark.parametrize("masking", list(Masking), ids=lambda masking: masking.name)
def test_the_fused_call_masks_and_composes_like_the_steps(masking):
    details = (
        "a.b@example.com 7",
        "가 010-1234-5678",
        "홍길동 고객님",
        "no 7777777 e\u0301",
        "a\0\0b",
    )
    texts = [*details, *(unicodedata.normalize("NFD", text) for text in details), "C 7?"]
    sums = random_sums(2, 0, VIEWS)
    with running("plain"):
        expected = sums.scores(TextBatch(masking.apply(texts)))
    with running("compiled"), limit_threads(2):
        assert np.array_equal(sums.scores(TextBatch(texts)), expected) == (masking is Masking.NONE)
        alone = [sums.scores(TextBatch.of([text], masking)) for text in texts]
        together = sums.scores(TextBatch.of(texts * 120, masking))
    assert np.array_equal(np.vstack(alone), expected)
    assert np.array_equal(together, np.tile(expected, (120, 1)))


def test_the_fused_call_scores_texts_that_outgrow_its_scratch_memory():
    sums, whole = random_sums(3, 8, VIEWS), "".join(random_texts(3, 1500))
    texts = [whole[:size] for size in (*range(0, 700, 37), 1500, 5000, 30_000)]
    with running("compiled"):
        expected = sums._stepwise(TextBatch(texts))
        assert np.array_equal(sums.scores(TextBatch(texts)), expected)
        assert np.array_equal(np.vstack([sums.scores(TextBatch([x])) for x in texts]), expected)


def test_the_fused_call_keeps_capitals_for_a_view_that_does():
    sums = random_sums(2, 0, [View(Ngrams("char", 1, 2), lowercase=False)])
    assert_same_in_both_forms(lambda: sums.scores(TextBatch(["aC", "ac"])))
    assert not np.array_equal(*sums.scores(TextBatch(["aC", "ac"])))


@pytest.mark.parametrize("labels", [2, 7, 40])
@pytest.mark.parametrize("barred", [False, True])
def test_one_call_judges_like_choosing_and_then_doubting(labels, barred):
    random = np.random.default_rng(labels)
    logits, familiar = 3 * random.normal(size=(300, labels)), random.random(300)
    logits[:20, 0], logits[20:40], marked = -np.inf, 1, random.random(300) < 0.1
    offsets = random.normal(size=labels) * barred
    fits = Decision(offsets).leads(logits) + 2 * familiar
    bar = FitBar(np.sort(fits)[70], 2) if barred else None
    floor = np.sort(Decision(offsets).choose(logits)[1])[40]
    decision = Decision(offsets, min_confidence=floor, fit_bar=bar)

    def work():
        doubtful = marked.copy()
        chosen, confidence = decision.judge(logits, familiar, doubtful)
        chances = reported_probabilities(logits)
        assert np.array_equal(confidence, chances[np.arange(300), chosen])
        assert chances == pytest.approx(softmax(logits, axis=1), rel=1e-12)
        assert marked.sum() < doubtful.sum() < 200
        return chosen, confidence, doubtful, chances

    assert_same_in_both_forms(work)


def test_dealing_rows_to_folds():
    random = np.random.default_rng(0)
    targets, groups = random.integers(4, size=(2, 90)) ** 2, random.integers(40, size=90)
    assert_same_in_both_forms(lambda: [splits.kfold(y, 5, groups=groups) for y in targets])


@pytest.mark.parametrize(
    "options", [{"effort": "fast"}, {}, {"effort": "fast", "mask": True}], ids=str
)
def test_a_model_answers_alike_in_both_forms_alone_or_in_a_batch(examples, options):
    rows = gallae.read_documents(examples / "support_ko.csv")
    with warnings.catch_warnings(action="ignore"):
        model = gallae.train(rows.texts[::4], rows.labels[::4], **options)
    texts = [*rows.texts[1:30:4], "010-1234-5678로 전화 주세요", *random_texts(2, 3)]
    assert_same_in_both_forms(lambda: model.predict_proba(texts))
    with running("compiled"):
        assert [model.predict([text])[0] for text in texts] == model.predict(texts)


def test_sparse_products():
    random = np.random.default_rng(0)
    counts = learn_vocabulary(VIEWS[2].ngrams, normalize(random_texts(0))).count(presence=True)
    rows = Rows.from_csr(*counts, counts.indices.max() + 1)
    table, factors = random.normal(size=(rows.terms, 8)), random.normal(size=(26, 8))
    assert_same_in_both_forms(lambda: (rows.times(table), rows.totals(factors)))


def test_familiarity():
    def work():
        learnt, new = Familiarity.learn(normalize(random_texts(0))), random_texts(1)
        shares, strange, count = learnt.measure(new)
        assert shares.tolist() == [learnt.measure([text])[0][0] for text in new]
        assert shares.tolist() == learnt.measure(unpack(normalize(new)))[0].tolist()
        assert 0 < count == strange.sum() < len(new)
        return learnt.known, learnt.threshold, shares, strange, text_hashes(normalize(new))

    assert_same_in_both_forms(work)


@pytest.mark.parametrize("seed", range(3))
def test_min_hashes_and_shares_of_shingles(seed):
    random = np.random.default_rng(seed)
    held = random.random((40, 30)) < random.choice([0, 0.1, 0.6], (40, 1))
    indices, indptr = np.nonzero(held)[1].astype(np.int32), np.append(0, held.sum(axis=1).cumsum())
    multipliers = random.integers(2**32, size=20, dtype=np.uint32)
    pairs = np.unique(random.choice(np.flatnonzero(held.any(axis=1)), (60, 2)), axis=0)
    found = []
    for form in ("plain", "compiled"):
        with running(form):
            keys = duplicates.band_keys(indices, indptr, multipliers, 5)
            found.append((keys.tolist(), duplicates.jaccard(indices, indptr, pairs, 30).tolist()))
    assert found[0] == found[1]


@pytest.mark.parametrize("texts", [["", "!"], ["one text"], ["quite unlike", "전혀 다른 글입니다"]])
def test_texts_without_near_copies_need_no_kernel(texts):
    with running("plain"):
        assert len(set(duplicates.similar_groups(normalize(texts)))) == len(texts)
