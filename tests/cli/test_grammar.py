import json

import pytest


@pytest.fixture
def treebank(examples):
    return examples / "treebank.ptb"


@pytest.fixture
def learnt(cli, treebank, tmp_path):
    path = tmp_path / "shop.grammar"
    assert json.loads(cli("grammar", "train", treebank, "-o", path, "--json").out)["trees"] == 12
    return path


def test_a_learnt_grammar_opens_in_parse(cli, learnt):
    result = json.loads(cli("parse", "It didn't work.", "--grammar", learnt, "--json").out)
    assert result["tokens"] == ["It", "did", "n't", "work", "."]
    assert (result["count"], result["trees"][0]["label"]) == (1, "S")
    assert 0 < result["trees"][0]["probability"] < 1


def test_evaluate_reports_what_it_skips(cli, learnt, treebank):
    finished = cli(
        "grammar", "evaluate", learnt, treebank, "--gold-tags", "--max-words=5", "--json"
    )
    scores = json.loads(finished.out)
    assert [scores[name] for name in ("precision", "recall", "f1")] == [1, 1, 1]
    assert (scores["sentences"], scores["skipped"]) == (4, 8)
    assert "more than 5 words: 8" in finished.err
    assert "1.000" in cli("grammar", "evaluate", learnt, treebank).out


def test_a_korean_treebank_from_windows(cli, tmp_path):
    tree = "(문장 (주어 (명사 철수) (조사 가)) (서술어 (동사 웃는다)))"
    (path := tmp_path / "ko.ptb").write_text(f"{tree}\n" * 3, "cp949", newline="\r\n")
    cli("grammar", "train", path, "-o", tmp_path / "ko")
    out = cli("parse", "영희 가 웃는다", "--grammar", tmp_path / "ko", "--brackets").out
    assert tree.replace("철수", "영희") in out


def test_mistakes(cli, learnt, treebank):
    for words, message in [
        (["grammar", "evaluate", treebank, learnt], "not a learnt grammar"),
        (["grammar", "evaluate", learnt, learnt], "zip file"),
        (["grammar", "evaluate", learnt, treebank, "--max-words", 1], "Every sentence"),
        (["grammar", "train", learnt, "-o", learnt], "would replace"),
        (["parse", "It works", "--grammar", learnt, "--trace"], "--trace applies to written"),
    ]:
        finished = cli(*words)
        assert finished.status == 2
        assert message in finished.err
