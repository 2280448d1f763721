import json
import random
import unicodedata

import pytest

import gallae
from gallae.jobs.tagging import train_tagger
from gallae.text.user_words import read_user_words

FLIGHT = "Get me a flight from New York City to San Francisco for next Thursday."


def texts(spans):
    return [span.text for span in spans]


def labelled(document):
    return [(entity.text, entity.label) for entity in document.entities]


@pytest.mark.parametrize(
    "marked",
    [
        "Mr.Lee is going home.",
        "He went home.|She stayed.",
        "원주율은 3.141592… 입니다.",
        "비가 옵니다. |우산을 챙기세요. |길이 미끄럽습니다.",
        "비가 옵니다.|우산을 챙기세요.",
        '그는 "비가 온다. 우산을 챙겨라."라고 말했다. |나는 웃었다.',
        '27" 모니터를 샀다. |화면이 밝다. ',
        "1. 'A.B.Test' 결과를 본다.\n |1-1. 표를 고친다.",
        "문의 사항\n|- 배송 지연\n|- 환불 요청",
        "끝내줘요🍜👍",
    ],
)
def test_sentences_end_at_the_bars(marked):
    document = gallae.analyze(marked.replace("|", ""))
    assert texts(document.sentences) == [part.strip() for part in marked.split("|")]


def test_an_inch_mark_opens_no_quotation():
    document = gallae.analyze('27" 모니터를 샀다. 화면이 밝다. ' * 2001)
    assert texts(document.sentences) == ['27" 모니터를 샀다.', "화면이 밝다."] * 2001


def test_each_sentence_has_its_language():
    document = gallae.analyze("비가 옵니다. Take an umbrella. 我喜欢猫。")
    assert [sentence.language for sentence in document.sentences] == ["ko", "en", "und"]


@pytest.mark.parametrize("frame", ["We saw {} there", "거기서 {} 봤어요"])
@pytest.mark.parametrize(
    "whole", ["pre-trained", "C++", "A/C", ":-)", "ㅋㅋㅋㅋ", "https://example.com/a", "👨‍👩‍👧"]
)
def test_both_languages_keep_it_whole(frame, whole):
    assert whole in texts(gallae.analyze(frame.format(whole)).tokens)


def test_plain_tokenisers_keep_the_tags():
    tokens = gallae.analyze("밥을 2번 먹었다. She loves dogs.", tokenizer="whitespace").tokens
    assert texts(tokens) == ["밥을", "2번", "먹었다.", "She", "loves", "dogs."]
    assert [token.lemma for token in tokens] == ["밥", "2", "먹다", "she", "love", "dog"]
    assert tokens[0].tag == "NNG+JKO"
    letters = gallae.analyze("2 pre-trained dogs!", tokenizer="letters").tokens
    assert [token.lemma for token in letters] == ["pre", "trained", "dog"]


def test_stems_and_lemmas():
    words = gallae.analyze("Innovation helps us innovate in innovative ways.").tokens
    related = [token for token in words if token.stem == "innov"]
    assert [token.lemma for token in related] == ["innovation", "innovate", "innovative"]
    assert gallae.analyze("She loves him.").tokens[1].lemma == "love"
    assert gallae.analyze("먹었다").tokens[0].lemma == "먹다"


def test_the_part_of_speech_depends_on_context():
    assert gallae.analyze("I love you.").tokens[1].pos == "VERB"
    assert gallae.analyze("All you need is love.").tokens[4].pos == "NOUN"


def test_offsets_count_code_points_of_the_text_as_given():
    seoul = gallae.analyze("🙂 서울에 간다").tokens[1]
    assert (seoul.form, seoul.start, seoul.end, seoul.pos) == ("서울", 2, 4, "PROPN")
    tokens = gallae.analyze(unicodedata.normalize("NFD", "환불 요청")).tokens
    assert [(t.form, t.start, t.end) for t in tokens] == [("환불", 0, 6), ("요청", 7, 12)]
    assert texts(gallae.analyze("끝내줘요🍜👍\ud800\0").tokens)[-3:] == ["🍜", "👍", "\ud800"]


@pytest.mark.parametrize("tokenizer", ["default", "whitespace"])
def test_every_span_is_a_slice_within_its_sentence(tokenizer):
    generator = random.Random(0)
    pieces = [
        *" \n\r.?\"'()\0\u200b\ud800\u0301🙂ㅋＡ中",
        *[
            "서울에 ",
            "간다",
            "가수다",
            "3시",
            "1. ",
            "Mr. ",
            "It is ",
            "$5",
            "C++",
            "\u1112\u1161\u11ab",
        ],
    ]
    batch = ["".join(generator.choices(pieces, k=generator.randrange(15))) for _ in range(400)]
    documents = gallae.Analyzer(tokenizer=tokenizer).analyze_many(batch)
    for text, document in zip(batch, documents, strict=True):
        end = 0
        for sentence in document.sentences:
            assert end <= sentence.start < sentence.end
            end = sentence.end
            for span in [sentence, *sentence.tokens, *sentence.entities, *sentence.noun_phrases]:
                assert sentence.start <= span.start <= span.end <= end
                assert span.text == text[span.start : span.end]
        covered = {i for token in document.tokens for i in range(token.start, token.end)}
        assert covered >= {i for i, character in enumerate(text) if character.isalnum()}


def test_a_batch_gives_what_single_texts_give():
    batch = [FLIGHT, "", "내일 서울에 간다. See you.", " "]
    assert gallae.Analyzer().analyze_many(batch) == [gallae.analyze(text) for text in batch]


def test_a_dictionary_word_is_one_token_also_after_storage(tmp_path):
    path = tmp_path / "words.txt"
    path.write_text("달빛 요금제\tNNP\n구름폰\tNNP\n뽀쟉하다\tVA\n", encoding="utf-8")
    text = "구름폰을 사고 달빛 요금제로 바꿨어요"
    for words in (path, json.loads(json.dumps(read_user_words(path)))):
        assert {"구름폰", "달빛 요금제"} <= set(
            texts(gallae.analyze(text, user_words=words).tokens)
        )
    assert gallae.analyze("뽀쟉해요", user_words=path).tokens[0].lemma == "뽀쟉하다"
    assert "달빛 요금제" not in texts(gallae.analyze(text).tokens)


def test_patterns_outrank_lists_which_outrank_builtin_patterns():
    city = [{"list": "CITY", "repeat": "+"}]
    lists = {"CITY": ["New York", "New York City", "San Francisco"]}
    patterns = [
        {"label": "ORIGIN", "before": ["from"], "tokens": city},
        {"label": "DESTINATION", "before": ["to"], "tokens": city},
    ]
    assert labelled(gallae.analyze(FLIGHT, rules={"lists": lists, "entities": patterns})) == [
        ("New York City", "ORIGIN"),
        ("San Francisco", "DESTINATION"),
        ("next Thursday", "DATE"),
    ]
    document = gallae.analyze(FLIGHT, rules={"lists": {**lists, "DAY": ["Thursday"]}})
    assert [(e.label, e.source) for e in document.entities][1:] == [
        ("CITY", "list"),
        ("DAY", "list"),
    ]


def test_a_listed_name_may_carry_a_particle_but_not_sit_in_a_longer_word():
    rules = {"lists": {"CITY": ["서울", "고양"]}}
    text = "서울에서 고양이를 데리고 서울대와 동서울을 지나 고양으로 간다"
    document = gallae.analyze(text, rules=rules, builtin_entities=False)
    assert [(e.text, e.start) for e in document.entities] == [("서울", 0), ("고양", 27)]


def test_the_bundled_taggers_share_one_set_of_labels():
    document = gallae.analyze("John Smith lives in Chicago. 김민수 씨는 부산에서 태어났다.")
    assert labelled(document) == [
        ("John Smith", "PERSON"),
        ("Chicago", "LOCATION"),
        ("김민수", "PERSON"),
        ("부산", "LOCATION"),
    ]


def test_a_common_noun_is_no_person():
    assert gallae.analyze("코트가 너무 커서 반품하고 환불받을게요").entities == []


def test_noun_phrases():
    english = gallae.analyze("She put my sister's very old laptop on the broken table.")
    assert texts(english.noun_phrases) == ["She", "my sister's very old laptop", "the broken table"]
    korean = gallae.analyze("그 학생들이 회사의 환불 정책을 공부했다.")
    assert texts(korean.noun_phrases) == ["그 학생들", "회사의 환불 정책"]
    rules = {"noun_phrases": [{"tokens": [{"pos": "NOUN"}, "of", {"pos": "NOUN"}]}]}
    assert texts(gallae.analyze("I want a cup of tea.", rules=rules).noun_phrases) == ["cup of tea"]


def test_a_users_taggers_read_the_units_they_were_trained_on(tmp_path):
    chunks = train_tagger([["buy", "red", "tea"]] * 5, [["O", "B-NP", "I-NP"]] * 5, method="crf")
    assert texts(gallae.analyze("buy red tea", phrase_tagger=chunks).noun_phrases) == ["red tea"]
    items = train_tagger(
        [list("새 구름폰을")] * 5, [["O", "O", "B-P", "I-P", "I-P", "O"]] * 5, method="crf"
    )
    items.save(tmp_path / "items.tagger")
    document = gallae.analyze("새 구름폰을", entity_tagger=tmp_path / "items.tagger")
    assert labelled(document) == [("구름폰", "P")]
    with pytest.raises(gallae.GallaeError, match="marks no NP"):
        gallae.Analyzer(phrase_tagger=items)


def test_mistakes():
    with pytest.raises(gallae.GallaeError, match="analyze_many"):
        gallae.analyze(["a list"])
    with pytest.raises(gallae.GallaeError, match="Give a list"):
        gallae.Analyzer().analyze_many("one string")
    with pytest.raises(gallae.GallaeError, match="whitespace"):
        gallae.analyze("a", tokenizer="spaces")
