"""``gallae.discover`` and its command."""

import json
import re

import numpy as np
import pytest
from sklearn.metrics import normalized_mutual_info_score

import gallae
from gallae.exploration.group_map import lay_out
from gallae.exploration.naming import group_names, telling_phrases
from gallae.text import subjects
from gallae.training.counted_texts import CountedTexts

pytestmark = pytest.mark.filterwarnings("ignore::gallae.GallaeWarning")


@pytest.fixture(scope="module")
def found(korean):
    return gallae.discover([*korean.texts, f" {korean.texts[0]} ", "", None], groups=8)


def test_korean_texts_group_by_subject(found, korean):
    assert normalized_mutual_info_score(korean.labels, found.groups[:420]) > 0.33
    assert (
        found.sizes == sorted(found.sizes, reverse=True) == np.bincount(found.groups[:421]).tolist()
    )
    assert found.groups[420:] == [found.groups[0], -1, -1]
    assert len(set(found.names)) == 8
    assert {"배송", "결제", "쿠폰"} <= {word for own in found.phrases for word in own}
    for number, examples in enumerate(found.examples):
        assert {found.groups[korean.texts.index(text)] for text in examples} == {number}


def test_the_groups_do_not_depend_on_the_order_of_the_rows(english):
    forwards, backwards = gallae.discover(english.texts), gallae.discover(english.texts[::-1])
    assert forwards.groups == backwards.groups[::-1]
    assert 5 <= len(forwards.names) <= 30 and min(forwards.groups) == 0


def test_many_korean_texts_get_their_nouns_without_being_analysed(monkeypatch):
    monkeypatch.setattr(subjects, "_MOST_ANALYSED", 0)
    counted = CountedTexts(
        ["택배가 아직 안 왔어요", "쿠폰을 썼는데요", "Where is my parcel?", "ㅋㅋ"]
    )
    assert set(counted.subjects.texts) == {"택배", "쿠폰", "parcel", "ㅋㅋ"}


def test_korean_phrases_are_whole_nouns():
    first = ["현금영수증을 발급해 주세요", "현금영수증이 필요한데요", "현금영수증은 언제 나오나요"]
    second = ["배송 조회가 안 돼요", "배송 조회는 어디서 하죠", "배송조회도 느리네요"]
    assert telling_phrases([first, second]) == [["현금영수증"], ["배송 조회"]]


def test_names_differ_even_where_phrases_do_not():
    names = group_names([[*"abcd"], [*"abce"], [], []], ["", "", "??", "??"])
    assert names == ["a · b · c", "a · b · c · e", "??", "?? (2)"]


@pytest.mark.parametrize("texts", [["one"], ["same"] * 5, ["猫", "犬", "!!", "123", "😀"]])
def test_odd_sheets_are_grouped_too(texts, tmp_path):
    assert min(gallae.discover(texts, report=tmp_path / "page.html").groups) == 0


@pytest.mark.parametrize(
    ("texts", "groups", "words"),
    [
        (["", " "], None, "No row has a text"),
        (["a", "A"], 2, "only 1 different"),
        (["a"], 0, "1 to 500"),
    ],
)
def test_what_cannot_be_grouped_is_refused(texts, groups, words):
    with pytest.raises(gallae.GallaeError, match=words):
        gallae.discover(texts, groups)


def test_a_model_finds_the_class_that_it_lacks(korean):
    rows = list(zip(korean.texts, korean.labels, strict=True))
    model = gallae.train(*zip(*(row for row in rows[:250] if row[1] != "계정"), strict=True))
    found = gallae.discover(korean.texts[250:], model=model)
    groups, new = np.array(found.groups), np.array(korean.labels[250:]) == "계정"
    assert np.mean(groups < 0) > 0.6
    assert max(new[groups == n].mean() for n in range(min(3, len(found.names)))) > 0.6
    assert gallae.discover([text for text, x in rows[:250] if x != "계정"], model=model).names == []
    learnt = next(text for text, x in rows if x != "계정")
    unknown = [text for text, x in rows if x == "계정"]
    assert gallae.discover([learnt, *unknown], model=model).groups[0] == -1


def test_discs_hold_their_dots_and_do_not_overlap(english):
    discs = lay_out(CountedTexts(english.texts), gallae.discover(english.texts, 12).groups)
    for number, disc in enumerate(discs):
        assert np.linalg.norm(disc.dots - disc.centre, axis=1).max() <= disc.radius
        for other in discs[:number]:
            assert np.linalg.norm(disc.centre - other.centre) >= disc.radius + other.radius


def test_the_command_writes_rows_that_can_be_trained_on(cli, examples, tmp_path):
    out = tmp_path / "grouped.xlsx"
    done = cli("discover", examples / "unlabelled_ko.xlsx", "--groups", 6, "-o", out, "--json")
    groups = json.loads(done.out)["groups"]
    rows = gallae.read_documents(out, label="group")
    assert {x["name"]: x["size"] for x in groups} == {
        x: rows.labels.count(x) for x in rows.labels if x
    }
    assert rows.columns[:-1] == gallae.read_documents(examples / "unlabelled_ko.xlsx").columns
    assert not re.search("[a-z]{3} [a-z]{3}", cli("discover", out, "--lang", "ko").out)


@pytest.mark.browser
def test_the_page_draws_texts_as_text(browser, english, tmp_path):
    texts = [f"{text} <img src=x onerror=alert(1)></script>" for text in english.texts[:80]]
    gallae.discover(texts, 3, report=tmp_path / "page.html")
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.goto((tmp_path / "page.html").as_uri())
    page.wait_for_selector("body.drawn")
    assert (page.locator("article").count(), page.locator(".point").count()) == (3, 80)
    assert page.locator("img").count() == 0 and not faults


@pytest.mark.neural
def test_an_encoder_joins_the_word_vectors(english, examples, tmp_path, monkeypatch):
    monkeypatch.setenv("GALLAE_CACHE", str(tmp_path))
    tiny, texts = examples.parent / "tests/model/format1/encoder/tiny", english.texts[:60]
    joined, plain = CountedTexts(texts, str(tiny)).whole, CountedTexts(texts).whole
    assert joined.vectors.shape[1] > plain.vectors.shape[1]
    assert joined.vectors_of(joined.texts[:3]) == pytest.approx(joined.vectors[:3], abs=1e-3)
    assert len(gallae.discover(texts, 3, encoder=tiny).names) == 3
    assert len(gallae.suggest(texts, n=5, encoder=tiny)) == 5
    assert gallae.train(texts, classes=["refund", "delivery"], encoder=tiny).validation is None
