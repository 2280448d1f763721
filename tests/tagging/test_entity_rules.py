import random
import re

import pytest

from gallae.runtime.errors import GallaeError
from gallae.tagging.entities.builtin import find_builtin
from gallae.tagging.entities.lists import NameLists
from gallae.tagging.entities.patterns import Pattern, TokenCondition, without_overlaps
from gallae.tagging.entities.rules import load_rules
from gallae.text.words import TaggedSentence, Word


def kept(text, marks):
    chosen = without_overlaps(((mark, "") for mark in marks), len(text))
    return [(text[start:end], label) for (start, end, label), _ in chosen]


def listed(lists, text):
    return [name for name, _ in kept(text, lists.find(TaggedSentence(text, "en", [])))]


@pytest.mark.parametrize(
    ("language", "label", "marked"),
    [
        ("en", "DATE", "From [March 5, 2024] to [3rd of June], [next Thursday] or [2024-07-01]."),
        ("en", "TIME", "At [3:30 p.m.], [9am], [14:05] or [noon]."),
        ("en", "MONEY", "It was [$1,200.50], [€3 million], [20 dollars] or [USD 40]."),
        ("en", "PHONE", "Call [(212) 555-0147] or [+44 20 7946 0958]."),
        ("en", "EMAIL", "Write to [kim.lee@example.com]."),
        ("en", "ADDRESS", "On [Baker Street], [221B Old Kent Road] and [5th Avenue, Suite 12]."),
        ("en", "ADDRESS", "Take [Sunset Boulevard] to [Royal Crescent]."),
        ("en", "", "You may march 13:99 to the street with version 1.2.3 for 5 amps."),
        ("ko", "DATE", "[2024년 3월 5일]부터 [다음 주 목요일]까지, [어제]와 [2024.03.05]에"),
        ("ko", "TIME", "[오후 3시 30분]이나 [두 시 반]에, [14:05]에"),
        ("ko", "MONEY", "[10,000원]과 [3만 5천 원], [오만원], [20달러]를"),
        ("ko", "PHONE", "[010-1234-5678]로, [02-123-4567]이나 [1588-1234]로"),
        ("ko", "EMAIL", "메일은[kim@example.co.kr]입니다"),
        ("ko", "ADDRESS", "[서울특별시 강남구 테헤란로 152]와 [성남시 분당구 정자동 178-1]로"),
        ("ko", "", "오늘날 직원이 다시 카드로 3개를 3시간 만에 샀다"),
    ],
)
def test_builtin_patterns_find_what_is_in_brackets(language, label, marked):
    text = re.sub(r"[\[\]]", "", marked)
    expected = [(name, label) for name in re.findall(r"\[(.*?)\]", marked)]
    assert kept(text, find_builtin(text, language)) == expected


def test_the_longest_name_wins_and_only_whole_words_match():
    lists = NameLists()
    lists.add("X", ["New York", "New York City", "York", "US", "acme corp"], "test")
    text = "New  York\nCity, Yorkshire, York's mayor, us, the US and ACME Corp."
    assert listed(lists, text) == ["New  York\nCity", "York", "US", "ACME Corp"]


def test_a_hundred_thousand_names():
    lists = NameLists()
    lists.add("X", (f"Item {number}" for number in range(100_000)), "test")
    assert listed(lists, "Item 99999, not Item 100000") == ["Item 99999"]


def test_token_patterns_agree_with_trying_every_range():
    generator = random.Random(0)

    def draw(fewest):
        count = generator.randint(fewest, 3)
        pairs = [(generator.choice("ab"), generator.choice(["", *"?*+"])) for _ in range(count)]
        steps = tuple(
            TokenCondition(text=frozenset(letter), repeat=repeat) for letter, repeat in pairs
        )
        return steps, "".join(letter + repeat for letter, repeat in pairs)

    for _ in range(500):
        (tokens, inside), (before, left), (after, right) = draw(1), draw(0), draw(0)
        text = "".join(generator.choices("abc", [3, 3, 1], k=10))
        expected, free = [], 0
        for start in range(len(text)):
            ends = [
                end
                for end in range(start + 1, len(text) + 1)
                if re.fullmatch(inside, text[start:end]) and re.match(right, text[end:])
            ]
            if ends and start >= free and re.search(left + "$", text[:start]):
                expected.append((start, free := max(ends), "X"))
        words = [Word(i, i + 1, letter, "", "", "", "") for i, letter in enumerate(text)]
        assert Pattern("X", tokens, before, after).find(words, [set()] * 10) == expected


def test_lists_come_from_text_files_and_from_columns(tmp_path):
    (tmp_path / "a.txt").write_bytes(
        '구름폰\r\n\r\n"Acme, Inc."\r\n달빛 요금제\r\n'.encode("cp949")
    )
    (tmp_path / "b.csv").write_text("code,name\n1,Busan\n2,\n3,Daegu\n", encoding="utf-8")
    rules = tmp_path / "rules.toml"
    content = '[lists]\nA = { file = "a.txt" }\nB = { file = "b.csv", column = "name" }\n'
    rules.write_text(content, encoding="utf-8-sig")
    found = listed(load_rules(rules).lists, "구름폰, Acme, Inc., 달빛요금제, Daegu, name")
    assert found == ["구름폰", "Acme, Inc.", "달빛요금제", "Daegu"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[lists]\nA = [", "not valid TOML"),
        ("", "no rules"),
        ("[list]", "unknown key 'list'"),
        ('[lists]\nA = "names.txt"', "one string"),
        ("[lists]\nA = [1]", "holds 1"),
        ('[lists]\nA = { file = "gone.txt" }', "does not exist"),
        ('[lists]\nA = { file = "names.csv" }', "Name its column"),
        ('[entities]\nlabel = "A"', r"\[\[entities\]\]"),
        ('[[entities]]\ntokens = ["a"]', "label"),
        ('[[entities]]\nlabel = "A"', "no tokens"),
        ('[[entities]]\nlabel = "A"\ntokens = ["New York"]', "not one token"),
        ('[[entities]]\nlabel = "A"\ntokens = ["a", { pos = "NN" }]', "item 2.*NOUN"),
        ('[[entities]]\nlabel = "A"\ntokens = [{ regex = "(" }]', "regex"),
        ('[[entities]]\nlabel = "A"\ntokens = [{ list = "B" }]', "Define it"),
    ],
)
def test_a_fault_in_the_rules_is_named(tmp_path, content, message):
    path = tmp_path / "rules.toml"
    path.write_text(content, encoding="utf-8")
    with pytest.raises(GallaeError, match=message):
        load_rules(path)
