"""What is said of the blank rows must hold, however the labelled ones were chosen."""

import json
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import gallae
from gallae.model.familiarity import text_hashes
from gallae.model.model import classifier_of
from gallae.sheets.record import Choice, Draw, LabelEntry, LabelRecord
from gallae.text.normalize import normalize
from gallae.training.dataset import Dataset
from gallae.training.near_copies import near_copies
from gallae.training.options import Options
from gallae.training.run import train_model

SIZE = 1500
WORDS = {
    "fruit": "apple pear plum grape melon lemon cherry peach mango lime fig olive",
    "tools": "hammer wrench drill saw pliers chisel clamp nail screw bolt ladder axe",
    "music": "piano violin drum flute guitar cello trumpet harp banjo organ choir opera",
}
FILLER = "today maybe there often really about other every never again quite soon later still"


def sheet(seed=0, size=SIZE):
    """Texts, their labels, and how many telling words each has."""
    random = np.random.default_rng(seed)
    labels, clues = random.choice(list(WORDS), size), random.integers(4, size=size)
    texts = []
    for label, count in zip(labels, clues, strict=True):
        words = [*random.choice(WORDS[label].split(), count), *random.choice(FILLER.split(), 7)]
        words += [random.choice(WORDS[random.choice(list(WORDS))].split())]
        texts.append(" ".join(random.permutation(words)))
    return texts, labels.tolist(), clues


TEXTS, TRUTH, CLUES = sheet()
EASY, HARD = np.flatnonzero(CLUES == 3)[:150], np.flatnonzero(CLUES == 0)


def drawn(count, without=(), seed=2, size=SIZE):
    pool = np.setdiff1d(np.arange(size), without)
    return Draw(pool.tolist(), sorted(np.random.default_rng(seed).choice(pool, count, False)))


def trained(rows, draws=(), sample=None, entries=(), data=(TEXTS, TRUTH), more=None, **options):
    """The model as ``fill`` leaves it, and whether each blank row is right and is unmarked."""
    texts, truth = data
    sample = [row for draw in draws for row in draw.rows] if sample is None else sample
    entries = [*entries, *(LabelEntry(int(x), truth[x], choice=Choice.SAMPLE) for x in sample)]
    known = {*rows, *sample}
    labels = [label if row in known else None for row, label in enumerate(truth)]
    options, record = Options(effort="fast", **options), LabelRecord(entries, draws)
    dataset = Dataset.of(texts, labels, options, record=record, **more or {})
    model = train_model(dataset, options).automated()
    blank = [row for row in range(len(texts)) if row not in known]
    found = model.classify([texts[row] for row in blank])
    right = np.array([x.label == truth[row] for x, row in zip(found, blank, strict=True)])
    return model, right, ~np.array([x.needs_review for x in found])


def assert_holds(model, right, basis, widest=1.0):
    estimate = model.estimate
    assert estimate and model.estimate_withheld is None, model.estimate_withheld
    assert estimate["basis"] == basis
    assert estimate["low"] <= right.mean() <= estimate["high"] <= estimate["low"] + widest


def obstacle(model):
    assert model.estimate is None and model.info()["estimate_withheld"] == model.estimate_withheld
    return classifier_of(model).forecast.obstacle


def test_random_labels_get_an_estimate_that_survives_saving(tmp_path):
    model, right, unmarked = trained(range(300))
    assert_holds(model, right, "labelled", 0.18)
    assert right[unmarked].mean() == pytest.approx(0.9, abs=0.04)
    assert unmarked.mean() == pytest.approx(model.info()["automation"]["share"], abs=0.001)
    model.save(tmp_path / "m.gallae")
    again = gallae.load(tmp_path / "m.gallae")
    assert classifier_of(again).forecast == classifier_of(model).forecast
    assert again.info()["estimate"] == model.estimate


def test_easy_rows_give_no_estimate_and_few_rows_go_unmarked():
    model, right, unmarked = trained(EASY)
    assert model.validation["accuracy"] > right.mean() + 0.2
    assert obstacle(model) == "unlike" and "sample of 150 rows" in model.estimate_withheld
    assert unmarked.mean() < 0.09 and right[unmarked].sum() >= 0.9 * unmarked.sum()
    assert model.info()["automation"]["accuracy"] is None


@pytest.mark.parametrize("options", [{}, {"validation": "holdout"}, {"method": "nb"}])
def test_a_sample_settles_the_estimate_the_marks_and_the_confidence(options):
    rows = np.flatnonzero(CLUES == 3)[:300]
    model, right, unmarked = trained(rows, [drawn(150, rows)], **options)
    assert_holds(model, right, "sample", 0.17)
    assert model.estimate["rows"] == 150 and model.info()["rows"] == 450
    assert right[unmarked].mean() > 0.84 and unmarked.mean() > 0.1
    texts = [text for text, clues in zip(TEXTS, CLUES, strict=True) if clues < 3]
    assert model.predict_proba(texts).max(axis=1).mean() == pytest.approx(right.mean(), abs=0.08)


def test_hard_rows_that_are_labelled_after_the_sample_leave_the_estimate():
    draw = drawn(150)
    model, right, _ = trained(HARD, [draw])
    assert_holds(model, right, "sample")
    held = model.held_out()
    pairs = zip(held["row"], held["label"], held["predicted"], strict=True)
    plain = np.mean([label == guess for row, label, guess in pairs if row in draw.rows])
    assert model.estimate["accuracy"] > plain + 0.05


def test_corrections_of_random_labels_guesses_keep_the_estimate():
    first, right, _ = trained(range(200))
    wrong = 200 + np.flatnonzero(~right)[:120]
    entries = [LabelEntry(int(row), TRUTH[row], choice=Choice.REVIEW) for row in wrong]
    model, right, _ = trained([*range(200), *wrong], entries=entries)
    assert model.validation["accuracy"] < right.mean() - 0.1
    assert_holds(model, right, "labelled")
    assert model.estimate["rows"] == first.estimate["rows"] == 200


def test_doubtful_rows_are_reweighted_only_if_gallae_suggested_them():
    doubts = [answer.confidence for answer in trained(range(100))[0].classify(TEXTS)]
    chance = np.where(doubts < np.median(doubts), 0.25, 0.08)
    rows = {*range(100), *np.flatnonzero(np.random.default_rng(0).random(SIZE) < chance).tolist()}
    entries = [LabelEntry(row, TRUTH[row], choice=Choice.SUGGESTION) for row in rows]
    model, right, _ = trained(rows, entries=entries)
    assert model.validation["accuracy"] < right.mean() - 0.04
    assert_holds(model, right, "reweighted")
    model, right, unmarked = trained(rows)
    assert obstacle(model) == "unlike" and unmarked.mean() > 0.2 and right[unmarked].mean() > 0.87
    entries = [LabelEntry(int(row), TRUTH[row], choice=Choice.SUGGESTION) for row in EASY]
    assert obstacle(trained(EASY, entries=entries)[0]) == "chosen"


def test_half_a_sample_will_do_only_if_it_is_a_random_half():
    draw = drawn(150, EASY)
    model, right, _ = trained(EASY, [draw], draw.rows[:75])
    assert_holds(model, right, "sample")
    easy = [row for row in draw.rows if CLUES[row] > 1]
    model = trained(EASY, [draw], easy)[0]
    assert (
        obstacle(model) == "unfinished" and f"other {150 - len(easy)} " in model.estimate_withheld
    )
    order = np.argsort(TRUTH, kind="stable")
    data, draw = [[each[row] for row in order] for each in (TEXTS, TRUTH)], drawn(150)
    assert obstacle(trained([], [draw], draw.rows[:90], data=data)[0]) == "unfinished"


def test_skipped_rows_widen_the_interval():
    draw = drawn(150)
    skipped = [row for row in draw.rows if CLUES[row] == 0][:15]
    model, right, _ = trained([], [draw], sorted(set(draw.rows) - set(skipped)))
    assert_holds(model, right, "sample")
    assert model.estimate["high"] - model.estimate["low"] > 0.2


def test_a_sample_that_is_not_random_is_not_believed():
    assert obstacle(trained([], [Draw(range(SIZE), EASY.tolist())])[0]) == "not random"


def test_new_rows_keep_the_estimate_only_if_they_are_alike():
    texts, truth, _ = sheet(1, 700)
    model, right, _ = trained([], [drawn(150)], data=(TEXTS + texts, TRUTH + truth))
    assert_holds(model, right, "sample")
    other = [" ".join(text.split()[:2]) + " parcel never came" for text in texts]
    assert obstacle(trained([], [drawn(150)], data=(TEXTS + other, TRUTH + truth))[0]) == "new rows"


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        ({"choice": Choice.GROUP}, "groups"),
        ({"choice": Choice.BULK}, "chosen"),
        ({"choice": Choice.REVIEW, "accepted": True}, "chosen"),
        ({"accepted": True}, "chosen"),
    ],
)
def test_labels_that_nobody_typed_for_their_row_are_no_evidence(entry, reason):
    entries = [LabelEntry(row, TRUTH[row], **entry) for row in range(200)]
    assert obstacle(trained(range(200), entries=entries)[0]) == reason


def test_several_labels_a_row_are_right_only_all_together():
    truth = [[x] + ["soon"] * ("soon" in text) for text, x in zip(TEXTS, TRUTH, strict=True)]
    model, right, _ = trained(EASY, [drawn(150, EASY)], data=(TEXTS, list(map(sorted, truth))))
    assert_holds(model, right, "sample", 0.17)


def test_weights_change_the_training_but_not_which_rows_are_spoken_for():
    weights = np.where(CLUES == 3, 30, 1)
    model, right, _ = trained(range(300), more={"weights": weights})
    assert model.validation["accuracy"] > right.mean() + 0.12
    assert_holds(model, right, "labelled")


def test_further_texts_are_spoken_for_only_if_no_row_is_blank():
    assert obstacle(gallae.train(TEXTS[:200], TRUTH[:200], effort="fast")) == "no blanks"
    model = gallae.train(TEXTS[:200], TRUTH[:200], unlabelled=TEXTS[200:], effort="fast")
    assert classifier_of(model).forecast.blank == SIZE - 200 and model.estimate
    model = trained(range(200), more={"unlabelled": ["parcel never came"] * 900})[0]
    assert classifier_of(model).forecast.blank == SIZE - 200 and model.estimate


def test_near_copies_do_not_flatter_the_score():
    texts = [f"{text} (#{1000 + 4 * row + n})" for row, text in enumerate(TEXTS) for n in range(4)]
    data = texts[:480] + texts[480::4], np.repeat(TRUTH, 4)[:480].tolist() + TRUTH[120:]
    model, right, _ = trained(range(480), data=data)
    assert model.validation["accuracy"] == pytest.approx(right.mean(), abs=0.1)
    assert_holds(model, right, "labelled")
    assert model.estimate["high"] - model.estimate["low"] > 0.2


def test_blank_copies_of_labelled_rows_count_as_the_easy_rows_that_they_are():
    model, right, _ = trained(
        range(200), data=(TEXTS[:600] + TEXTS[:200] * 3, TRUTH[:600] + TRUTH[:200] * 3)
    )
    assert right.mean() > model.validation["accuracy"] + 0.12
    assert model.estimate["low"] <= right.mean() <= model.estimate["high"]


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("Where is my parcel? (#1041)", "where is my parcel (#2977)", True),
        ("택배가 아직 안 왔어요 20240301", "택배가 아직 안왔어요. 20240402", True),
        (
            "Hi, " + "it charged my old card though I picked the other one",
            "It charged my old card though I picked the other one",
            True,
        ),
        ("error 404", "error 500", False),
        ("10점", "1점", False),
        ("I would give this 1 star", "I would give this 5 star", False),
        ("Where is my parcel?", "Where is my refund?", False),
        ("12345", "67890", False),
    ],
)
def test_what_counts_as_a_near_copy(one, other, same):
    texts = normalize([one, "something else altogether", other])
    groups = near_copies(texts, text_hashes(texts))
    assert (groups[0] == groups[2]) == same and groups[0] != groups[1]


def test_a_form_that_a_whole_class_is_written_on_is_still_learnt():
    texts = [
        f"Your {x} is on its way, number {n}" for n in range(100, 130) for x in ("car", "pizza")
    ]
    assert gallae.train(texts, ["a", "b"] * 30, effort="fast").validation["accuracy"] == 1


@pytest.mark.parametrize("placeholder", [None, "unassigned", 0])
def test_a_column_that_is_filled_in_with_the_label_is_not_used(placeholder):
    team = [f"team {x}" for x in TRUTH[:200]] + [placeholder] * (SIZE - 200)
    with pytest.warns(gallae.GallaeWarning, match="'team' seems to be filled in only once"):
        model, right, _ = trained(range(200), more={"columns": {"team": team}})
    assert model.info()["use"] == []
    assert_holds(model, right, "labelled")


def test_a_column_that_the_blank_rows_have_too_lifts_the_estimate():
    labels = TRUTH[:200] + [None] * (SIZE - 200)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = gallae.train(TEXTS, labels, columns={"team": TRUTH}, effort="fast")
    assert model.estimate["accuracy"] > 0.97


def test_the_command_and_the_report_lead_with_the_estimate_or_its_absence(cli, tmp_path):
    def fill(rows, *flags):
        write_sheet(tmp_path / "in.csv", rows)
        return cli("fill", tmp_path / "in.csv", "--effort", "fast", *flags).out

    report = tmp_path / "report.html"
    found = json.loads(fill(range(200), "--json"))
    headline = f"About {found['estimate']['accuracy']:.0%} of the guesses for the 500 blank rows"
    assert fill(range(200), "--report", report).strip().startswith(headline)
    assert f"<h1>{headline}" in report.read_text("utf-8")

    found = json.loads(fill(EASY, "--json"))
    assert found["estimate"] is None
    said = " ".join(fill(EASY, "--report", report).split())
    assert said.startswith(found["estimate_withheld"]) and "gallae sample -n 150" in said
    assert "accuracy" not in said and "F1" not in said
    assert "<h1>It is not yet known" in report.read_text("utf-8")


def write_sheet(path, rows, size=700):
    labels = [TRUTH[row] if row in rows else None for row in range(size)]
    pl.DataFrame({"text": TEXTS[:size], "label": labels}).write_csv(path)


def test_a_sample_that_gallae_draws_settles_what_fill_says(cli, tmp_path):
    write_sheet(tmp_path / "in.csv", EASY)
    cli("sample", tmp_path / "in.csv", "-n", "100", "-o", tmp_path / "drawn.csv")
    table = pl.read_csv(tmp_path / "drawn.csv")
    typed = pl.when(pl.col("sample")).then(pl.Series(TRUTH[:700])).otherwise(pl.col("label"))
    table.with_columns(label=typed).write_csv(tmp_path / "drawn.csv")
    found = json.loads(cli("fill", tmp_path / "drawn.csv", "--effort", "fast", "--json").out)
    assert (found["estimate"]["basis"], found["estimate"]["rows"]) == ("sample", 100)
    flags = "-o", tmp_path / "m.gallae", "--effort", "fast", "--json"
    again = json.loads(cli("train", found["output"], *flags).out)
    assert again["estimate"] == found["estimate"]


def test_tuning_gives_an_estimate_and_streaming_says_that_it_has_none(cli, tmp_path):
    write_sheet(source := tmp_path / "in.csv", range(300))
    flags = "-o", tmp_path / "m.gallae", "--method", "nb", "--json"
    assert json.loads(cli("tune", source, "--trials", "2", *flags).out)["estimate"]["rows"] == 60
    streamed = json.loads(cli("train", source, "--stream", *flags).out)
    assert streamed["estimate"] is None and "did not look" in streamed["estimate_withheld"]


def test_with_levels_the_estimate_is_of_the_whole_path():
    top = ["food" if x == "fruit" else "things" for x in TRUTH]
    levels = {"top": top[:300] + [None] * 1200, "leaf": TRUTH[:300] + [None] * 1200}
    model = gallae.train(TEXTS, levels=levels, rules={"apple": "fruit"}, effort="fast")
    paths = [f"{one} > {other}" for one, other in zip(top, TRUTH, strict=True)]
    assert_holds(model, np.equal(model.predict(TEXTS[300:]), paths[300:]), "labelled")


def test_random_labels_on_easy_texts_are_not_taken_for_hard_ones():
    """The final model is surer of the blank rows than the folds' models were of the labelled."""
    survey = Path(__file__).parents[2] / "examples" / "survey_ko.csv"
    with pytest.warns(UserWarning, match="Too few rows"):
        model = gallae.train(survey)
    assert model.estimate is not None, model.estimate_withheld
