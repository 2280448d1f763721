import json

import pytest

from gallae.runtime.errors import GallaeError
from gallae.text.user_words import check_user_words, read_user_words


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ("달빛 요금제\tNNP\n킹받다\tVA\t3\n", "utf-8"),
        ("단어\t품사\t점수\r\n달빛 요금제\tnnp\t\r\n\t\t\r\n킹받다\tVA\t3\r\n", "cp949"),
        ("달빛 요금제\tNNP\t# 신제품\n킹받다\tVA\t3 # 속어\n", "utf-8"),
        ('"달빛 요금제","NNP",\n킹받다,VA,3', "utf-8-sig"),
        ("# 우리 사전\n\n달빛  요금제 \n킹받다 VA 3\n", "utf-16"),
    ],
)
def test_dictionaries_read_alike_however_they_were_saved(tmp_path, content, encoding):
    path = tmp_path / "words.txt"
    path.write_bytes(content.encode(encoding))
    assert read_user_words(path) == (("달빛 요금제", "NNP", 0.0), ("킹받다", "VA", 3.0))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("달빛 요금제\tNNP\n구름폰\tBADTAG\n", "line 2.*BADTAG"),
        ("\n구름폰\tNNP\tmuch\n", "line 2.*score"),
        ("구름폰\tNNP\t1\textra\n", "line 1"),
        ("가" * 200_000, "line 1"),
        ("\n\n", "no entries"),
        ('"달빛\n요금제"\tNNP', "line 1.*one line"),
    ],
    ids=["tag", "score", "columns", "long", "empty", "broken"],
)
def test_a_bad_line_is_named(tmp_path, content, message):
    path = tmp_path / "words.txt"
    path.write_text(content, encoding="utf-8")
    with pytest.raises(GallaeError, match=message):
        read_user_words(path)


def test_a_name_may_end_like_a_tag(tmp_path):
    path = tmp_path / "words.txt"
    path.write_text("아이폰 SE\n", encoding="utf-8")
    assert read_user_words(path) == (("아이폰 SE", "NNP", 0.0),)


def test_entries_survive_json():
    words = check_user_words(["구름폰", ("킹받다", "VA", 2), ("기다다", "VV")])
    assert check_user_words(json.loads(json.dumps(words))) == words


@pytest.mark.parametrize("words", ["구름폰", None, [3], [""], [("가", "NNP", float("nan"))]])
def test_bad_entries_are_refused(words):
    with pytest.raises(GallaeError):
        check_user_words(words)
