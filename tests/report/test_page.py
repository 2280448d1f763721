import re
import subprocess
import sys

import numpy as np
import pytest

import gallae
from gallae.model.model import classifier_of
from gallae.model.scoring import score_rows
from gallae.report.evidence import passage
from gallae.report.page import check_language
from gallae.report.shell import percent

pytestmark = pytest.mark.filterwarnings("ignore::gallae.GallaeWarning")


@pytest.fixture
def evaluated(tmp_path, read_report):
    def evaluate(model, texts, labels, **options):
        scores = gallae.evaluate(model, texts, labels, report=tmp_path / "r.html", **options)
        return scores, read_report(tmp_path / "r.html")

    return evaluate


def test_the_verdict_gives_score_interval_baseline_and_weakest_class(run, report):
    scores, verdict = run.validated.scores, report.read(report.section("verdict"))
    low, high = scores["intervals"]["accuracy"]
    weakest = min(scores["classes"], key=lambda each: each["f1"])
    assert f"gets {scores['accuracy']:.1%} of the rows right. That is clearly better" in verdict
    assert f"{low:.1%}–{high:.1%}" in verdict
    assert f"would get {95 / 420:.1%}" in verdict
    assert f"by F1 {weakest['label']}{weakest['f1']:.1%}" in verdict


def test_a_model_of_shuffled_labels_is_not_praised(train_run, report_of, support):
    texts, labels = support
    run = train_run(texts, np.random.default_rng(0).permutation(labels).tolist())
    assert "That is clearly better" not in report_of(run).text


def test_the_headline_and_the_list_name_the_same_pair(report):
    first = next(cell for cell in report.data["confusion"]["cells"] if not cell["right"])
    true, given = (report.data["names"][number] for number in first["at"])
    assert f"{true} is taken for {given} most often ({first['count']} rows)" in report.text


def test_a_goals_row_is_what_training_with_that_goal_gives(report, train_run, report_of, support):
    run = train_run(*support, auto_accuracy=0.95)
    scores = run.validated.scores
    # The table forecasts new rows, so its accuracy is the held-out rows' own, smoothed.
    expected = classifier_of(run.model).automation["accuracy"]
    assert expected == pytest.approx(scores["answered_accuracy"], abs=0.002)
    row = f"{scores['coverage']:.1%} {expected:.1%}"
    own = report_of(run)
    assert f"and {scores['answered_accuracy']:.1%} of those are right" in own.text
    assert all(row in each.read(each.section("confidence")) for each in (report, own))
    assert ("The goal was missed" in own.text) == (not scores["automation"]["met"])


def test_a_missed_goal_is_named(train_run, evaluated, support):
    texts, labels = support
    model = train_run(texts, labels, positive="billing", min_precision=0.8, auto_accuracy=0.8).model
    text = evaluated(model, texts, labels[::-1])[1].text
    assert "missed: --min-precision asked for 80.0%" in text
    assert "missed: --auto-accuracy asked for 80.0%" in text


def test_a_model_without_mistakes_keeps_its_table_of_goals(train_run, report_of):
    run = train_run([f"{'ab'[n % 2] * 5} {n}" for n in range(60)], [0, 1] * 30)
    assert run.validated.scores["accuracy"] == 1
    assert "Rows left to a person 99.9%" in report_of(run).text


def test_levels_columns_and_rules_are_shown(support, tmp_path, read_report):
    texts, labels = support
    top = ["goods" if x in ("delivery", "returns", "product") else "money" for x in labels]
    path, levels = tmp_path / "r.html", {"area": top, "topic": labels}
    more = {"columns": {"desk": top[::2] * 2}, "rules": [("charged", "returns")]}
    model = gallae.train(texts, levels=levels, effort="fast", report=path, **more)
    area, topic = model.validation["levels"]
    report = read_report(path)
    shown = report.read(report.section("levels"))
    assert f"area2{area['accuracy']:.1%}" in shown and f"topic6{topic['accuracy']:.1%}" in shown
    assert "goods > delivery" in report.text
    (rule,) = model.info()["rules"]
    assert f"{rule['fired']}{rule['labelled']}{rule['disagreed']}" in report.read(
        report.section("rules")
    )
    assert "charged adds" in report.text


def test_cells_hold_their_own_rows(report, run, support):
    texts, labels = support
    names, cells = report.data["names"], report.data["confusion"]["cells"]
    assert sum(cell["count"] for cell in cells) == len(texts)
    for cell in cells:
        assert len(cell["rows"]) == min(cell["count"], 50)
        for position, _, text in cell["rows"]:
            assert (text, names[cell["at"][0]]) == (texts[position - 1], labels[position - 1])
            assert run.validated.outcome.chosen[position - 1] == cell["at"][1]


def test_several_labels_a_row_get_four_cells_each(several_run, report_of):
    report, classes = report_of(several_run), several_run.validated.scores["classes"]
    counts = {tuple(cell["at"]): cell["count"] for cell in report.data["confusion"]["cells"]}
    for number, scores in enumerate(classes):
        for kind in ("tp", "fn", "fp", "tn"):
            assert counts.get((number, kind), 0) == scores[kind]
    terms = report.section("terms").split('<div class="terms">')[1:]
    assert len(terms) == len(classes) and all("<mark" in each for each in terms)
    own = [each["threshold"] for each in several_run.model.info()["thresholds"]]
    for chart in report.data["thresholds"]:
        assert chart["stops"][chart["start"]] == pytest.approx(own[chart["label"]], abs=1e-4)


def test_test_and_validation_scores_both_appear(run, report_of):
    texts = ["where is my parcel", "reset my password", "what a nice day"]
    tested = score_rows(classifier_of(run.model), texts, ["delivery", "account", "weather"])
    text = report_of(run, tested=tested).text
    assert "gets 66.7% of the rows right" in text
    assert f"Validation {run.validated.scores['accuracy']:.1%}" in text
    assert "never learnt the label weather" in text


def test_highlights_set_the_wrong_answer_against_the_true_label(run, report, evaluated):
    _, tested = evaluated(run.model, ["my password login parcel"], ["delivery"])
    marks = re.findall(r'class="(astray|for)\d" title="\S+">(\w+)', tested.section("mistakes"))
    assert {("astray", "password"), ("for", "parcel")} <= set(marks)
    assert "come from the final model" in report.text
    assert "come from the final model" not in tested.text


def test_evaluate_returns_the_scores_and_admits_what_it_lacks(run, support, evaluated):
    scores, report = evaluated(run.model, *support)
    assert scores == run.model.evaluate(*support)
    assert "needs the training rows" in report.section("fit")
    assert "420 of these texts were also in the training data" in report.text


@pytest.mark.parametrize("label", ["delivery", "unheard of", ["unheard of"], []])
def test_one_empty_row_makes_a_report(run, several_run, evaluated, label):
    model = (several_run if isinstance(label, list) else run).model
    assert "No class has both here" in evaluated(model, [""], [label])[1].text


def test_trials_are_listed_best_first(run, report_of):
    trials = [
        {"number": n, "settings": {"C": c}, "training": 0.99, "validation": v, "metric": "macro_f1"}
        for n, c, v in [(2, "<b>", 0.712), (1, 0.1, 0.634)]
    ]
    report = report_of(run, trials=trials)
    assert "C=<b> 2 99.0% 71.2% C=0.1 1 99.0% 63.4%" in report.text
    assert "2 trials, by macro_f1" in report.text


@pytest.mark.parametrize("method", ["auto", "knn"])
def test_without_examples_no_word_of_a_text_appears(train_run, report_of, method):
    random = np.random.default_rng(0)
    labels = random.integers(0, 2, 80).tolist()
    texts = [f"zqx{x if n % 7 else 1 - x} zqxrow{n}" for n, x in enumerate(labels)]
    run = train_run(texts, labels, method=method)
    shown, hidden = report_of(run), report_of(run, examples=False)
    assert all("zqx" in shown.section(name) for name in ("terms", "mistakes"))
    assert "zqx" not in hidden.source
    assert re.search(r"#\d+", hidden.section("mistakes"))


def test_a_held_out_row_is_not_its_own_neighbour(train_run, report_of, support):
    report = report_of(train_run(*support, method="knn"))
    mistakes = report.section("mistakes").split("<article")[1:]
    assert len(mistakes) == 20
    for mistake in mistakes:
        text = report.read(re.search(r'class="passage">(.*?)</p>', mistake, re.S)[1])
        near = list(map(report.read, re.findall(r"<bdi>(.*?)</bdi>", mistake)))
        assert near and text not in near


def test_a_model_without_word_weights_still_shows_whole_words(train_run, report_of, support):
    report = report_of(train_run(*support, settings={"analyzer": "char"}))
    account = re.search(r">account</b>(.*?)</div>", report.section("terms"))[1]
    assert ">password<" in account and ">parcel<" not in account


@pytest.mark.parametrize("method", ["auto", "knn"])
def test_a_masking_model_shows_only_masked_text(train_run, report_of, support, evaluated, method):
    texts = [f"{text} 010-9876-5432 zqx@example.com" for text in support[0]]
    run = train_run(texts, support[1], mask=True, method=method)
    for report in (report_of(run), evaluated(run.model, texts, support[1][::-1])[1]):
        assert "<tel> <mail>" in report.text
        assert not re.search("9876-|zqx|\x7f", report.source)


def test_many_long_mistakes_stay_under_10_mb(train_run, evaluated):
    names = [f"{'<분류>' * 30}{number}" for number in range(100)]
    words = [f"w{number}x" for number in range(100)]
    model = train_run([f"{w} {n}" for w in words for n in range(3)], np.repeat(names, 3)).model
    random = np.random.default_rng(0)
    texts = [f"{word} {'<' * 400} \ud800" for word in random.choice(words, 4000)]
    _, report = evaluated(model, texts, random.choice(names, 4000))
    cells = report.data["confusion"]["cells"]
    assert sum(cell["count"] for cell in cells) == 4000 > sum(len(cell["rows"]) for cell in cells)
    assert report.path.stat().st_size < 10_000_000


def test_a_long_text_shows_the_passage_with_the_evidence():
    words, shares = ["filler"] * 5000, np.zeros(5000)
    words[3000], shares[3000] = "refund", -2
    shown = passage(words, shares)
    assert ("refund", -2, -4) in shown
    assert shown[0].text == shown[-1].text == "…" and len(shown) < 100


def test_only_a_perfect_score_is_100_percent():
    assert (percent(0.99999), percent(1.0)) == ("99.9%", "100.0%")


def test_the_language_follows_the_data_unless_given(cli, examples, tmp_path, read_report):
    data, model, path = examples / "support_ko.csv", tmp_path / "m.gallae", tmp_path / "r.html"
    assert cli("train", data, "-o", model, "--effort", "fast", "--report", path).status == 0
    assert "다음에 할 일" in read_report(path).text
    assert cli("evaluate", model, data, "--report", path, "--lang", "EN").status == 0
    assert "What to do next" in read_report(path).text


@pytest.mark.parametrize("lang", ["fr", "", 1])
def test_other_languages_are_refused(lang):
    with pytest.raises(gallae.GallaeError, match="Give en or ko"):
        check_language(lang)


def test_checking_the_language_loads_nothing_heavy():
    code = "import sys, gallae.report.page; print({'numpy', 'jinja2', 'plotly'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.corpus
def test_a_report_on_all_of_nsmcs_test_rows_is_under_10_mb(corpora, train_run, report_of):
    train, test = (gallae.read_documents(corpora / "nsmc" / f"{x}.tsv") for x in ("train", "test"))
    run = train_run(train.texts[::100], train.labels[::100])
    report = report_of(run, tested=score_rows(classifier_of(run.model), test.texts, test.labels))
    assert report.path.stat().st_size < 10_000_000
