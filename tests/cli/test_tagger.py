import json
from pathlib import Path

import pytest

import gallae
from gallae.files.corpora.tagged import read_corpus


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, examples):
    monkeypatch.chdir(tmp_path)
    for name in ("pos_train.txt", "pos_test.txt", "entities_ko.iob2"):
        Path(name).write_bytes((examples / name).read_bytes())


@pytest.mark.parametrize("method", ["crf", "hmm", "maxent", "svm", "tree", "brill"])
def test_evaluate_scores_what_tag_writes(cli, method):
    trained = cli("tagger", "train", "pos_train.txt", "--method", method, "-o", "m", "--json")
    assert json.loads(trained.out)["method"] == method
    assert "as slash: 48 sentences" in trained.err
    assert cli("tagger", "tag", "m", "pos_test.txt", "-o", "out.txt").out == ""
    gold, written = Path("pos_test.txt").read_text().split(), Path("out.txt").read_text().split()
    scores = json.loads(cli("tagger", "evaluate", "m", "pos_test.txt", "--json").out)
    assert scores["accuracy"] == sum(a == b for a, b in zip(gold, written, strict=True)) / len(gold)
    assert "span_f1" not in scores


def test_settings_and_seed_reach_the_trainer(cli):
    options = ["--set", "epochs=2", "--set", "rate = 0.1", "--seed", 7]
    assert "Epoch 2 of 2" in cli("tagger", "train", "pos_train.txt", "-o", "a", *options).err
    corpus = read_corpus("pos_train.txt")
    for seed in (7, 8):
        gallae.train_tagger(corpus.sentences, corpus.tags, epochs=2, rate=0.1, seed=seed).save("b")
        assert (Path("a").read_bytes() == Path("b").read_bytes()) == (seed == 7)


def test_entities_in_characters(cli):
    cli("tagger", "train", "entities_ko.iob2", "-o", "m")
    table = cli("tagger", "evaluate", "m", "entities_ko.iob2").out
    assert table.splitlines()[-1].split() == ["all", "1.000", "1.000", "1.000", "19"]
    Path("new.txt").write_text("내일 서울까지 보내요\n", encoding="utf-8")
    assert cli("tagger", "tag", "m", "new.txt").out.startswith("내\tB-DATE\n일\tI-DATE\n \tO\n")
    row = json.loads(cli("tagger", "tag", "m", "new.txt", "--json").out)
    assert (row["tokens"][3:5], row["tags"][3:5]) == (["서", "울"], ["B-LOC", "I-LOC"])


def test_a_tagger_remembers_its_column(cli):
    rows = "1\tcats\t_\tNOUN\t{}\t_\t_\t_\t_\t_\n2\tsleep\t_\tVERB\t{}\t_\t_\t_\t_\t_\n"
    Path("gold.conllu").write_text(rows.format("NNS", "VBP"))
    Path("blank.conllu").write_text(rows.format("_", "_"))
    cli("tagger", "train", "gold.conllu", "--column", "XPOS", "-o", "m")
    assert json.loads(cli("tagger", "evaluate", "m", "gold.conllu", "--json").out)["accuracy"] == 1
    assert (
        cli("tagger", "tag", "m", "blank.conllu").out.strip() == rows.format("NNS", "VBP").strip()
    )
    assert (
        "not the tagger's" in cli("tagger", "evaluate", "m", "gold.conllu", "--column", "upos").err
    )


def test_rules_are_printed(cli):
    cli("tagger", "train", "pos_train.txt", "--method", "brill", "-o", "m")
    printed = cli("tagger", "rules", "m").out.splitlines()
    assert printed == gallae.load_tagger("m").rules()
    assert " -> " in printed[0]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train missing.txt -o new", "missing.txt does not exist"),
        ("train bad.txt -o new", "bad.txt, line 2: 'c' has no tag"),
        ("train pos_train.txt -o pos_train.txt", "would replace the input"),
        ("train pos_train.txt -o new --method lstm", "no tagging method 'lstm'"),
        ("train pos_train.txt -o new --set epochs", "not KEY=VALUE"),
        ("train pos_train.txt -o new --set epochs=many", "epochs is 'many'"),
        ("train pos_train.txt -o new --set epochs=" + "9" * 400, "epochs is 999"),
        ("train pos_train.txt -o new --set seed=1", "no setting 'seed'"),
        ("train pos_train.txt -o new --dev pos_test.txt", "choose a neural method"),
        ("evaluate pos_test.txt m", "not a gallae tagger"),
        ("tag m pos_test.txt -o m", "would replace the input"),
        ("rules m", "--method brill"),
    ],
    ids=lambda value: value[:50],
)
def test_a_mistake_gives_one_message(cli, words, message):
    Path("bad.txt").write_text("a/X b/Y\na/X c\n")
    cli("tagger", "train", "pos_train.txt", "--method", "hmm", "-o", "m")
    result = cli("tagger", *words.split())
    assert (result.status, result.out) == (2, "")
    assert message in result.err.splitlines()[-1]
    assert not Path("new").exists()


def test_raw_text_is_cut_into_tokens(cli, examples, tmp_path):
    model, text = tmp_path / "pos.tagger", tmp_path / "raw.txt"
    cli("tagger", "train", examples / "pos_train.txt", "--method", "hmm", "-o", model)
    text.write_text('I love you.\nMr. Lee didn\'t say "no", did he?\n3시에 갑니다.\n', "utf-8")
    lines = cli("tagger", "tag", model, text, "--json").out.splitlines()
    assert [" ".join(json.loads(line)["tokens"]) for line in lines] == [
        "I love you .",
        'Mr. Lee did n\'t say " no " , did he ?',
        "3시에 갑니다 .",
    ]


def test_rules_are_read_in_korean(cli, examples, tmp_path):
    model = tmp_path / "brill.tagger"
    flags = ["--method", "brill", "--set", "min_gain=1", "-o", model]
    cli("tagger", "train", examples / "pos_train.txt", *flags)
    english, korean = (cli("tagger", "rules", model, "--lang", x).out for x in ("en", "ko"))
    assert english.count(" if ") == korean.count("(조건: ") > 0
    assert " the " not in korean
