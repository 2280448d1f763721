import random

import pytest

from gallae.text.sentences import sentence_ranges, stretches


def split(text):
    return [text[start:end] for start, end in sentence_ranges(text)]


@pytest.mark.parametrize(
    "marked",
    [
        "Mr.Lee is going home.",
        "He went home.|She stayed.",
        "I called Dana.|She was out.",
        "Bring fruit, e.g. pears. |She said “Fine.” |Then we left.",
        'He wrote "Stop. Go back." on the box. |We went on.',
        "The fee (it was 3.50. Really.) is gone. |Good.",
        'I bought a 27" screen. |It is bright. |The 24" was dim.',
        "my order is late. |where is it? |tell me!",
        "It ships from the U.K. |We pay the duty.",
        "In the U.K. It is called a lift.",
        "Ask Dr. J. A. Park about fig. 3 today.",
        "I said no. |Nobody listened.",
        "Call System.Console.Write() or see docs.Example.com/a.Html now.",
        "Do this: |1. Unplug it |2. Wait |3. Plug it in",
        "Faults\n|- no sound\n|- no picture",
        "Refund request\n|The box was empty\n\n|please help",
        "This line was wrapped by a mail program that cuts at\nMonday and goes on.",
        "It works! :-) |Thanks. 👍 |Bye.",
        "Well... maybe not. |Sad :( it broke. |Then it worked :)",
        "我喜欢猫。|你呢。",
    ],
)
def test_sentences_end_at_the_bars(marked):
    assert split(marked.replace("|", "")) == [part.strip() for part in marked.split("|")]


def test_sentences_cover_every_visible_character_once():
    generator = random.Random(0)
    pieces = [
        *".!?\"'()“”…\n\n  •-",
        "Mr",
        "e.g",
        "He",
        "it",
        "1",
        "2",
        "a",
        "다",
        ":)",
        "👍",
        "a@b.co",
    ]
    for _ in range(2000):
        text = "".join(generator.choices(pieces, k=generator.randrange(25)))
        parts = split(text)
        assert "".join("".join(parts).split()) == "".join(text.split())
        assert all(part and part == part.strip() for part in parts)
        covered = "".join(text[start:end] for start, end, _ in stretches(text))
        assert "".join(covered.split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("text", "korean"),
    [
        ("iPhone 15 Pro Max 샀어요", [True]),
        ("Gone with the Wind를 봤다", [True]),
        ("I love 김치 very much.", [False]),
        ("비가 옵니다. Take an umbrella. 길이 미끄럽습니다.", [True, False, True]),
        ("Hello team\n배송이 늦어요", [False, True]),
        ("주소입니다. https://example.com/a", [True]),
    ],
)
def test_language_follows_the_grammar_of_each_sentence(text, korean):
    assert [stretch.korean for stretch in stretches(text)] == korean
