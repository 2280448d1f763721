import unicodedata

import pytest

from gallae.text.normalize import normalize, normalize_text, normalize_with_origins
from gallae.text.packing import unpack


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("ＡＳ　１２회 ㅋㅠ", "as 12회 ㅋㅠ"),
        (unicodedata.normalize("NFD", "환불 요청"), "환불 요청"),
        ("배\u200b송이 늦다", "배송이 늦다"),
        ("아직 안 왔어요\n", "아직 안 왔어요"),
        ("\ufeff  two\t\r\n\xa0words ", "two words"),
        ("끝내줘요🍜👍\ufe0f", "끝내줘요🍜👍"),
        ("a\ud800b\0c", "a\ufffdb c"),
        ("“It’s”", '"it\'s"'),
        (" \u200b\n", ""),
    ],
    ids=ascii,
)
def test_normalisation(given, expected):
    assert normalize_text(given) == expected
    assert normalize_text(expected) == expected
    assert unpack(normalize(["", given, " x", given])) == ["", expected, "x", expected]


def test_case_can_be_kept():
    assert normalize_text("ＡＳ Center", lowercase=False) == "AS Center"


@pytest.mark.parametrize(
    ("given", "origins"),
    [
        ("🙂 서울", [0, 1, 2, 3]),
        (unicodedata.normalize("NFD", "환불 요청"), [0, 3, 6, 7, 9]),
        ("  배\u200b송  Ａ", [2, 4, 5, 7]),
    ],
    ids=ascii,
)
def test_origins_point_into_the_string_as_given(given, origins):
    packed, found = normalize_with_origins(given)
    assert unpack(packed) == [normalize_text(given)]
    assert found.tolist() == origins
