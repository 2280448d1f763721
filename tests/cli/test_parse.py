import json
from xml.etree import ElementTree

import pytest

PARK = "John saw Mary in the park"


@pytest.fixture
def toy(cli, examples):
    return lambda *words: cli("parse", *words, "--grammar", examples / "toy.cfg")


def leaves(tree):
    return [tree] if isinstance(tree, str) else [w for c in tree["children"] for w in leaves(c)]


def test_drawings_and_ambiguities(toy):
    out = toy(PARK).out
    assert out.startswith("2 trees\n")
    assert out.count("John  saw  Mary  in  the  park") == 2
    assert "structural [1:6] saw Mary in the park" in out


def test_json_counts_all_trees_and_gives_those_asked_for(toy):
    result = json.loads(toy(PARK, "--json", "--max-trees", 1, "--trace").out)
    assert result["count"] == 2
    assert [leaves(tree) for tree in result["trees"]] == [PARK.split()]
    assert result["trace"][0] == {"action": "predict", "start": 0, "end": 0, "edge": "S -> • NP VP"}


def test_trace_and_brackets(toy):
    out = toy("John saw Mary", "--trace", "--brackets", "--direction", "bottom-up").out
    assert out.startswith("project  [0:1]     NP -> 'John' •\n")
    assert out.endswith("1 tree\n(S (NP John) (VP (V saw) (NP Mary)))\n")


def test_svg_holds_every_tree(toy, tmp_path):
    toy(PARK, "--svg", tmp_path / "trees.svg")
    assert [node.text for node in ElementTree.parse(tmp_path / "trees.svg").iter()].count("S") == 2


def test_no_parse_is_an_answer(toy, tmp_path):
    finished = toy("saw John", "--json", "--svg", tmp_path / "none.svg")
    result = json.loads(finished.out)
    assert (finished.status, result["count"], result["failure"]["position"]) == (0, 0, 0)
    assert "not written" in finished.err
    assert "lacks 'Bob'" in toy("John saw Bob").out


def test_punctuation_is_split_off_only_where_the_grammar_needs_it(cli, tmp_path):
    (path := tmp_path / "g.cfg").write_text("S -> \"don't\" 'stop' '!'")
    assert json.loads(cli("parse", "don't stop!", "--grammar", path, "--json").out)["count"] == 1


def test_mistakes(cli, toy, tmp_path):
    (path := tmp_path / "g.cfg").write_text("S -> 'a'\nS 'b'")
    for finished, message in [
        (cli("parse", "a", "--grammar", path), "g.cfg, line 2"),
        (cli("parse", "a", "--grammar", path, "--svg", path), "would replace"),
        (cli("parse", "a", "--grammar", tmp_path / "none"), "does not exist"),
        (toy("John " * 201), "200 words"),
        (toy(PARK, "--search", "wide"), "breadth-first"),
        (cli("parse", "word " * 201), "200 words"),
        (cli("parse", " "), "empty"),
    ]:
        assert (finished.status, finished.out) == (2, "")
        assert message in finished.err


def test_english_with_no_grammar(cli):
    result = json.loads(cli("parse", PARK, "--json").out)
    assert (result["count"], result["partial"]) == (2, False)
    assert [(a["kind"], a["start"], a["end"]) for a in result["ambiguities"]] == [
        ("structural", 1, 6)
    ]


def test_korean_with_no_grammar(cli):
    out = cli("parse", "철수가 공원에서 영희를 보았다", "--brackets").out
    assert out.startswith("1 tree\n(ROOT (S (NP_SBJ (NP (NNP 철수)) (JKS 가))")
    assert "(NP_OBJ (NP (NNP 영희)) (JKO 를))" in out


def test_an_uncovered_sentence_is_marked_partial(cli):
    result = json.loads(cli("parse", "the big dog of", "--json").out)
    (tree,) = result["trees"]
    assert (result["count"], result["partial"], tree["label"]) == (0, True, "PARTIAL")
    assert [leaves(phrase) for phrase in tree["children"]] == [["the", "big", "dog"], ["of"]]
    assert cli("parse", "the big dog of").out.startswith("Partial parse")


def test_readings_come_first_and_other_trees_on_request(cli):
    sentence = "Time flies like an arrow."
    result = json.loads(cli("parse", sentence, "--json").out)
    assert len(result["trees"]) == len(result["readings"]) == 3 < result["count"]
    every = json.loads(cli("parse", sentence, "--json", "--max-trees", 100).out)["trees"]
    assert every[:3] == result["trees"]
    assert len({json.dumps(tree) for tree in every}) == len(every) == result["count"]
    assert "해석 3: “flies”는 명사; “like”는 동사" in cli("parse", sentence, "--lang", "ko").out
