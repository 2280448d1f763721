"""One job gives one model, whichever door it comes through."""

import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas
import polars
import pytest

import gallae
from gallae.cli.main import COMMANDS
from gallae.sheets.columns import LabelNeed

pytestmark = pytest.mark.filterwarnings("ignore::gallae.GallaeWarning")


@pytest.fixture
def sheet(korean, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = range(150)
    frame = pandas.DataFrame(
        {
            "memo": korean.texts[:150],
            "team": [None if row % 10 == 0 else korean.labels[row] for row in rows],
            "customer": [f"c{row // 2}" for row in rows],
            "worth": [1 + row % 3 for row in rows],
        },
        index=pandas.Index([f"T-{row}" for row in rows]),
    )
    frame.to_csv("sheet.csv", index=False)
    return frame


def test_every_door_gives_the_same_model(sheet, cli, examples, korean):
    files = {"label_map": examples / "label_map.csv", "user_words": examples / "words.txt"}
    options = files | {"seed": 3, "folds": 3, "mask": True, "positive": "배송", "beta": 2.0}
    columns = {"text": "memo", "label": "team", "group": "customer", "weight": "worth"}
    flags = [
        f"--{x.replace('_', '-')}={y}" for x, y in (options | columns).items() if y is not True
    ]
    assert cli("train", "sheet.csv", *flags, "--mask").status == 0
    texts, labels, groups, weights = (sheet[name].tolist() for name in sheet)
    estimator = gallae.TextClassifier(**options)
    models = [
        gallae.train(texts, labels, group=groups, weights=weights, **options),
        gallae.train("sheet.csv", **columns, **options),
        gallae.train([Path("sheet.csv")], **columns, **options),
        gallae.train(sheet, **columns, **options),
        gallae.train(polars.read_csv("sheet.csv"), **columns, **options),
        gallae.train(sheet, like="sheet.gallae"),
        estimator.fit(texts, labels, groups=groups, sample_weight=weights).model_,
    ]
    gallae.fill(sheet, model="filled.gallae", **columns, **options)
    models.append(gallae.load("filled.gallae"))
    saved = gallae.load("sheet.gallae")
    assert "결제·혜택" in saved.labels and saved.info()["user_words"] > 0
    for model in models:
        np.testing.assert_array_equal(*(x.predict_proba(korean.texts) for x in (model, saved)))
        assert model.predict(korean.texts) == saved.predict(korean.texts)
        assert json.dumps(model.validation) == json.dumps(saved.validation)


def test_the_memory_guard_stands_at_every_door(sheet, cli):
    for command in ("train", "tune", "audit"):
        done = cli(command, "sheet.csv", "--text", "memo", "--label", "team", "--memory", "1MB")
        assert done.status == 2 and "--memory allows" in done.err
    for verb in (gallae.train, gallae.tune, gallae.audit):
        with pytest.raises(gallae.GallaeError, match="--memory allows"):
            verb(sheet.memo, sheet.team, memory="1MB")
    with pytest.raises(gallae.GallaeError, match="--memory allows"):
        gallae.TextClassifier(memory="1MB").fit(sheet.memo, sheet.team)


def test_the_test_rows_are_read_with_the_same_flags(sheet, cli):
    with pandas.ExcelWriter("book.xlsx") as book:
        sheet[:20].to_excel(book, sheet_name="notes", index=False)
        sheet[20:].to_excel(book, sheet_name="rows", index=False)
    flags = ("--text", "memo", "--label", "team", "--sheet", "rows", "--method", "nb", "--json")
    for test, rows in (("book.xlsx", 117), ("sheet.csv", 135)):
        trained = json.loads(cli("train", "book.xlsx", "--test", test, *flags).out)
        assert trained["test"]["rows"] == rows


def test_unlabelled_texts_reach_the_data_set(sheet, examples, korean):
    from gallae.jobs.job import Job

    for more, size in ((examples / "support_ko.csv", len(korean)), (korean.texts[:7], 7)):
        job = Job.of_texts(sheet.memo, sheet.team, unlabelled=more)
        assert len(job.dataset(job.read(LabelNeed.REQUIRED)).unlabelled) == 15 + size


def test_a_frame_comes_back_with_its_index_and_types(sheet, korean_model):
    frame = sheet.rename(columns={"memo": "내용"}).assign(predicted=0.5, day=pandas.Timestamp(0))
    frame = frame.astype({"team": "category", "worth": "Int8"}).set_axis([7] * len(frame))
    labelled = gallae.predict(korean_model, frame)
    pandas.testing.assert_frame_equal(labelled[frame.columns], frame)
    assert labelled["predicted_2"].tolist() == korean_model.predict(sheet.memo)
    assert (labelled.confidence.dtype, labelled.needs_review.dtype) == (float, bool)
    narrow = polars.read_csv("sheet.csv").cast({"worth": polars.Int8})
    for data in (narrow, narrow.lazy(), "sheet.csv"):
        wider = gallae.predict(korean_model, data, text="memo", top_k=2)
        assert isinstance(wider, polars.LazyFrame) == isinstance(data, polars.LazyFrame)
        wider = wider.lazy().collect()
        assert wider["predicted"].to_list() == labelled["predicted_2"].tolist()
        assert isinstance(data, str) or wider.select(narrow.columns).equals(narrow)


@pytest.mark.parametrize("kind", ["Int64", "float64", "boolean"])
def test_a_frames_labels_keep_their_type(sheet, kind):
    frame = sheet[["memo"]].assign(
        label=(sheet.team == "배송").astype(kind).where(sheet.team.notna())
    )
    model = gallae.train(frame, method="nb")
    assert list(map(repr, model.labels)) == (["False", "True"] if kind == "boolean" else ["0", "1"])
    assert gallae.predict(model, frame).predicted.dtype == (bool if kind == "boolean" else int)
    filled = gallae.fill(frame, method="nb").label
    assert filled.notna().all() and filled.dtype == frame.label.dtype


def test_the_other_verbs_take_a_frame(sheet, korean_model):
    named = {"text": "memo", "label": "team"}
    lists = sheet.memo, sheet.team
    assert gallae.evaluate(korean_model, sheet, **named) == gallae.evaluate(korean_model, *lists)
    assert gallae.audit(sheet, **named).ranking == gallae.audit(*lists).ranking
    assert gallae.keywords(sheet, "team", text="memo") == gallae.keywords(*lists)
    both = korean_model, korean_model
    assert gallae.compare(*both, sheet, **named) == gallae.compare(*both, *lists)
    with pytest.raises(TypeError, match="no option 'txt'"):
        gallae.evaluate(korean_model, sheet, txt="memo")
    with pytest.raises(TypeError, match="use names a column"):
        gallae.train(*lists, use="worth")


@pytest.mark.parametrize("flag", ["-o", "--report"])
def test_a_model_or_a_report_never_replaces_a_table(sheet, cli, examples, tmp_path, flag):
    sheet.to_excel("sheet.xlsx")
    for name in ("sheet.csv", "sheet.xlsx"):
        before = (tmp_path / name).read_bytes()
        done = cli("train", examples / "support_ko.csv", flag, name)
        assert done.status == 2 and "another kind" in done.err
        assert (tmp_path / name).read_bytes() == before
    for _ in range(2):
        assert cli("train", examples / "support_ko.csv", "--method", "nb", flag, "mine").status == 0


def english_in(text):
    """Runs of English words. Flags, their values and the names of files don't count."""
    text = re.sub(
        r"--?[a-z-]+(?:[ =][a-z|.:-]+)?|\S*[/_=.|]\w\S*|gallae(?: [a-z]+){0,2}", "§", text
    )
    return re.findall(r"[A-Za-z]?[a-z]+ [a-z]{2,}", text)


@pytest.mark.parametrize(
    "command",
    [
        "train {data} --test {data} --report r.html",
        "train {data} --method svm --stream",
        "tune {data} --method nb --trials 2",
        "audit {data} -o audit.csv",
        "evaluate {model} {data}",
        "predict {model} {data} -o out.csv",
        "predict {model} --say 환불 --explain --top-k 2",
        "compare {model} {model} {data}",
        "vectorize {data}",
    ],
)
def test_in_korean_no_english_is_printed(command, sheet, cli, korean_model):
    sheet.iloc[:, :2].set_axis(["내용", "분류"], axis=1).to_csv("ko.csv", index=False)
    korean_model.save("old.gallae")
    done = cli(*command.format(data="ko.csv", model="old.gallae").split(), "--lang", "ko")
    assert done.status == 0 and english_in(done.out + done.err) == []


def test_every_commands_help_is_in_korean(cli):
    assert english_in(cli("train", "-h").out)
    for name in COMMANDS:
        assert english_in(cli(name, "-h", "--lang", "ko").out) == [], name


@pytest.mark.parametrize("output", ["out.csv", "out.parquet", "out.xlsx --keep-workbook"])
def test_predict_neither_labels_nor_counts_a_total(
    cli, examples, korean_model, tmp_path, monkeypatch, output
):
    monkeypatch.chdir(tmp_path)
    korean_model.save("m.gallae")
    done = cli("predict", "m.gallae", examples / "unlabelled_ko.xlsx", "-o", *output.split())
    rows = gallae.read_documents(output.split()[0], labelled=False)
    assert [bool(cell) for cell in rows.cells("predicted")] == [True] * 420 + [False]
    marked = [str(cell).lower() for cell in rows.cells("needs_review")].count("true")
    assert "Labelled 420 rows" in done.err and f"review: {marked}." in done.err
    assert done.err.count("is a total") == 1


def test_predict_keeps_a_workbook_on_request(cli, examples, korean_model, tmp_path):
    source, model, out = examples / "tickets_ko.xlsx", tmp_path / "m.gallae", tmp_path / "out.xlsx"
    korean_model.save(model)
    assert cli("predict", model, source, "--keep-workbook", "-o", out).status == 0
    rows = gallae.read_documents(out, labelled=False)
    filled = [row for row, text in enumerate(rows.texts) if text]
    expected = korean_model.predict(rows.texts)
    assert len(filled) > 400 and all(rows.cells("predicted")[x] == expected[x] for x in filled)
    assert rows.cells("번호")[-1] == "합계" and not rows.cells("predicted")[-1]
    with zipfile.ZipFile(source) as before, zipfile.ZipFile(out) as after:
        charts = [name for name in before.namelist() if "chart" in name]
        assert charts and all(before.read(name) == after.read(name) for name in charts)
    refused = cli("predict", model, examples / "new_ko.csv", "--keep-workbook", "-o", out)
    assert refused.status == 2 and "one XLSX file" in refused.err


def test_train_names_the_flags_for_a_hierarchy(cli, examples, tmp_path):
    words = ("train", examples / "tickets_ko.xlsx", "--method", "nb", "-o", tmp_path / "m.gallae")
    flags = "--level 대분류 --level 소분류"
    undecided, flat, nested = (cli(*words, *x.split()) for x in ("", "--label 소분류", flags))
    assert [x.status for x in (undecided, flat, nested)] == [2, 0, 0]
    assert flags in undecided.err and flags in flat.err and flags not in nested.err
    assert "accuracy in 대분류" in nested.out and "gallae fill" in nested.err


def test_predicting_a_folder_answers_for_every_file(korean_model, tmp_path):
    (tmp_path / "2024").mkdir()
    for name in ("2024/a.txt", "b.txt"):
        (tmp_path / name).write_text("환불해 주세요", encoding="utf-8")
    assert gallae.predict(korean_model, tmp_path)["file"].to_list() == ["2024/a.txt", "b.txt"]
