import random
import unicodedata

import pytest

from gallae.text.cleaning import clean
from gallae.text.tokens import token_ranges
from gallae.text.words import stems


def tokens(text, tokenizer="default"):
    return [text[start:end] for start, end in token_ranges(text, tokenizer)]


@pytest.mark.parametrize(
    "whole",
    [
        *["pre-trained", "C++", "C#", "A/C", ":-)", "^^", "ㅋㅋㅋㅋ", "AT&T", "O'Neil", "U.S."],
        *["https://example.com/a?b=1", "kim@example.co.kr", "10,000.50", "3:30", "#tag", "a.pdf"],
        *["👍", "👍🏽", "👨‍👩‍👧", "🇰🇷", "❤️", "1️⃣", "café"],
    ],
)
def test_the_default_keeps_it_whole(whole):
    assert tokens(f"see ({whole}, or {whole} now") == ["see", "(", whole, ",", "or", whole, "now"]


def test_the_default_parts_endings_and_punctuation():
    expected = "I ca n't find Kim ’s $ 5 and / or 🍜 👍 ... can not ?!"
    assert tokens("I can't find Kim’s $5 and/or 🍜👍... cannot?!") == expected.split()


def test_the_plain_tokenisers():
    text = "C++ costs $5, 서울2호선!"
    assert tokens(text, "whitespace") == ["C++", "costs", "$5,", "서울2호선!"]
    assert tokens(text, "letters") == ["C", "costs", "서울", "호선"]


def test_no_character_is_lost():
    generator = random.Random(0)
    pieces = [*"aZ1가ㅋ.,'’-_/:@#+ \n中é\u0301👍\ufe0f", "n't", "'s", "http://", ".com"]
    for _ in range(2000):
        text = "".join(generator.choices(pieces, k=generator.randrange(20)))
        assert "".join(tokens(text)) == "".join(text.split())


def test_related_words_share_a_stem():
    assert stems(["Innovation", "innovate", "innovative"]) == ["innov"] * 3


def test_cleaning_agrees_with_nfc_and_leads_back_to_the_original():
    generator = random.Random(0)
    for _ in range(300):
        composed = "".join(generator.choices("환불 요청aé🙂ㅋㅠ", k=12))
        text = unicodedata.normalize("NFD", composed).replace(" ", "\u200b ")
        cleaned = clean(text)
        assert cleaned.text == composed
        for position, character in enumerate(composed):
            start, end = cleaned.original(position, position + 1)
            assert unicodedata.normalize("NFC", text[start:end]) == character


def test_cleaning_folds_widths_and_blanks_controls_without_moving_anything():
    assert clean("ＡＳ　１２회\0ㅋㅠ\ud800") == ("AS 12회 ㅋㅠ\ufffd", None)
