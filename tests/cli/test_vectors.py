"""``gallae vectorize`` and ``gallae keywords``."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import io, sparse

import gallae
from gallae.files.formats import matrices

TEXTS = ["red apple apple", "red row", "", "the red sky"]


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{text},{kind}" for text, kind in zip(TEXTS, "xxyy", strict=True)]
    Path("d.csv").write_text("\n".join(["text,kind", *rows]))


@pytest.mark.parametrize("name", ["m.npz", "m.mtx", "m.mtx.gz"])
@pytest.mark.parametrize("transpose", [[], ["--transpose"]])
def test_sparse_formats(cli, name, transpose):
    flags = "--analyzer", "char", "--set", "ngram_range=1-3", "--weighting", "Ltu"
    done = cli("vectorize", "d.csv", "-o", name, "--json", *flags, *transpose)
    vectorizer = gallae.Vectorizer("char", (1, 3), "Ltu")
    expected = vectorizer.fit_transform(TEXTS).toarray()
    saved = (sparse.load_npz if name == "m.npz" else io.mmread)(name).toarray()
    np.testing.assert_allclose(saved, expected.T if transpose else expected)
    terms = Path(json.loads(done.out)["terms_file"]).read_text().splitlines()
    assert terms == list(vectorizer.get_feature_names_out())


def test_the_defaults_are_the_vectorizers(cli):
    cli("vectorize", "d.csv", "-o", "m.npz")
    assert (sparse.load_npz("m.npz") != gallae.Vectorizer().fit_transform(TEXTS)).nnz == 0


def test_tables(cli):
    Path("Stop.txt").write_text("the\nsky\n")
    flags = "--ngram-range", "1", "--weighting", "none", "--stop-words", "Stop.txt"
    lines = cli("vectorize", "d.csv", "-o", "-", *flags).out.splitlines()
    assert lines == ["row_2,apple,red,row", "2,2,1,0", "3,0,1,1", "4,0,0,0", "5,0,1,0"]
    assert cli("vectorize", "d.csv", "-o", "m.xlsx", "--transpose", *flags).status == 0
    assert gallae.read_documents("m.xlsx", "term", labelled=False).column("row 2") == [*"210"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["vectorize", "-o", "d.csv"], "replace the input"),
        (["vectorize", "-o", "m.pdf"], ".npz"),
        (["vectorize", "-o", "m.csv"], "--max-features"),
        (["vectorize", "-o", "m.npz", "--min-df", "9"], "min_df=9"),
        (["vectorize", "-o", "m.npz", "--set", "min_dff=2"], "Did you mean min_df?"),
        (["keywords", "--by", "team"], "no column 'team'"),
        (["keywords", "-o", "-", "--json"], "standard output"),
        (["keywords", "--user-words", "Missing.txt"], "Missing.txt"),
    ],
)
def test_mistakes(cli, monkeypatch, words, message):
    monkeypatch.setattr(matrices, "MOST_CELLS", 10)
    done = cli(*words, "d.csv")
    assert (done.status, message in done.err) == (2, True)
    assert [path.name for path in Path().iterdir()] == ["d.csv"]


def test_keywords_of_each_row(cli):
    found = json.loads(cli("keywords", "d.csv", "--json").out)
    terms = {entry["row"]: [x["term"] for x in entry["keywords"]] for entry in found}
    assert terms == {2: ["apple", "red"], 3: ["row", "red"], 4: [], 5: ["sky", "red"]}
    lines = cli("keywords", "d.csv", "--top", "1", "-o", "-").out.splitlines()
    assert [line.rsplit(",", 1)[0] for line in lines[1:]] == [
        "2,1,apple",
        "3,1,row",
        "4,,",
        "5,1,sky",
    ]


def test_a_groups_keywords_are_those_that_set_it_apart(cli):
    found = gallae.keywords(TEXTS, by=[1, 1, 2, 2], weighting=None)
    assert found == {1: [("apple", 1), ("red", 0.5), ("row", 0.5)], 2: [("sky", 0.5)]}
    assert cli("keywords", "d.csv", "--by", "kind").out.splitlines()[-1].split() == ["y", "sky"]
    with pytest.raises(gallae.GallaeError, match="4 texts but 1"):
        gallae.keywords(TEXTS, by=[1])


def test_korean_keywords_are_nouns_without_particles():
    (found,) = gallae.keywords(["배송이 늦어서 배송을 취소하고 환불을 받을 것입니다"])
    assert [keyword.term for keyword in found] == ["배송", "취소", "환불"]
