import io
import re
import sys
import unicodedata
from itertools import pairwise

import pytest

import gallae
from gallae.files.corpora.schemes import marks_spans, spans, well_formed
from gallae.files.corpora.tagged import read_corpus, read_to_tag
from gallae.runtime.errors import GallaeError, GallaeWarning
from gallae.tagging.train import score_tagger

CONLLU = """# text = I can't.
1\tI\tI\tPRON\tPRP\t_\t2\tnsubj\t_\t_
2-3\tcan't\t_\t_\t_\t_\t_\t_\t_\t_
2\tca\tcan\tAUX\tMD\t_\t0\troot\t_\t_
3\tn't\tnot\tPART\tRB\t_\t2\tadvmod\t_\t_
3.1\tgo\tgo\tVERB\tVB\t_\t_\t_\t_\t_

1\t#\t#\tSYM\tNN\t_\t0\troot\t_\t_
2\t1/2\t1/2\tNUM\tCD\t_\t1\tnummod\t_\t_
3\t서울\t서울\tPROPN\tNNP\t_\t1\tdep\t_\t_
"""
COLUMNS = "I\tPRON\nca\tAUX\nn't\tPART\n\n#\tSYM\n1/2\tNUM\n서울\tPROPN\n"
SLASH = "I/PRON ca/AUX n't/PART\n#/SYM 1/2/NUM 서울/PROPN\n"
WORDS = [["I", "ca", "n't"], ["#", "1/2", "서울"]]
TAGS = [["PRON", "AUX", "PART"], ["SYM", "NUM", "PROPN"]]
FORMS = {"conllu": CONLLU, "columns": COLUMNS, "slash": SLASH}


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        path = tmp_path / "corpus.txt"
        path.write_bytes(text.encode(encoding))
        return path

    return save


@pytest.mark.parametrize("format", FORMS)
@pytest.mark.parametrize(
    ("encoding", "ending"),
    [
        ("utf-8", "\n"),
        ("utf-8-sig", "\r\n"),
        ("utf-16", "\r"),
        ("cp949", " \r\n"),
        ("utf-8", "\t\n"),
    ],
)
def test_each_format_is_detected_however_it_was_saved(saved, format, encoding, ending):
    corpus = read_corpus(saved(f"\n{FORMS[format]}\n\n".replace("\n", ending), encoding))
    assert (corpus.format, corpus.sentences, corpus.tags) == (format, WORDS, TAGS)


@pytest.mark.parametrize(
    "text",
    [
        COLUMNS.replace("\t", "   "),
        "word\ttag\n" + COLUMNS,
        "# made by a script\n#\nToken\tPOS\n" + COLUMNS,
        re.sub(r"(\S+)", r'"\1"', "word\ttag\n" + COLUMNS),
        "-DOCSTART-\tO\n\n" + COLUMNS,
        "# sent_id = 1\n" + COLUMNS,
        COLUMNS.replace("\n\n", "\n\t\n"),
        COLUMNS.replace("\n\n", "\n\n\ufeff"),
        "1\tI\tPRON\n2\tca\tAUX\n3\tn't\tPART\n\n1\t#\tSYM\n2\t1/2\tNUM\n3\t서울\tPROPN",
    ],
)
def test_columns_as_people_write_them(saved, text):
    corpus = read_corpus(saved(text))
    assert (corpus.sentences, corpus.tags) == (WORDS, TAGS)


@pytest.mark.parametrize("gap", ["\t", " "])
def test_a_space_can_be_a_token(saved, gap):
    corpus = read_corpus(saved("가|B-LC\n |I-LC\n나|I-LC\n".replace("|", gap)))
    assert corpus.sentences == [["가", " ", "나"]]


@pytest.mark.parametrize("quote", ['"', '""""'])
def test_a_quotation_mark_bare_or_as_a_spreadsheet_saves_it(saved, quote):
    assert read_corpus(saved(f"{quote}\tPUNCT\nHi\tINTJ\n")).sentences == [['"', "Hi"]]


def test_the_tags_come_from_the_chosen_column(saved):
    assert read_corpus(saved(CONLLU), column="XPOS").tags[0] == ["PRP", "MD", "RB"]
    path = saved("The DT B-NP\ncat NN I-NP\n")
    assert read_corpus(path).sentences == [[("The", "DT"), ("cat", "NN")]]
    second = read_corpus(path, column="2")
    assert (second.sentences, second.tags) == ([["The", "cat"]], [["DT", "NN"]])
    assert read_corpus(path, usual_column="2").tags == [["DT", "NN"]]
    assert read_corpus(path, usual_column="xpos").tags == [["B-NP", "I-NP"]]
    assert read_corpus(saved(SLASH), usual_column="xpos").tags == TAGS


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CONLLU.replace("\tnsubj", ""), {}, "line 2: it has 9 column"),
        (CONLLU.replace("AUX", "_"), {}, "line 4: 'ca' has no UPOS"),
        (CONLLU.replace("\n\n", "\n"), {}, "line 7: word 1 stands where word 4"),
        (COLUMNS.replace("\tNUM", ""), {}, "line 6: '1/2' has 1 column"),
        (COLUMNS.replace("ca\t", "\t"), {}, "line 2: "),
        (SLASH.replace("/PROPN", ""), {}, "line 2: '서울' has no tag"),
        ("a B-X\nb I-X\nc 0\nd B-X\n", {}, "line 3: '0' is not an IOB2 tag"),
        ("just\nwords\n", {}, "line 1: .* no tag"),
        ("B-LOC\t서울\nO\t에서\n", {}, "column 1, not in the last. Put the words first"),
        ("서울\tB-LOC\tchecked\n에서\tO\tnew\n", {}, "Give --column 2"),
        ("word\ttag\tnote\nI\tPRON\tnew\n", {}, "Give --column 2"),
        ("tag\tword\nPRON\tI\n", {}, "line 1: 'tag' stands before the words"),
        (" \n\n", {}, "is empty"),
        ("# text = a\n", {}, "only comments"),
        (CONLLU, {"column": "lemma"}, "Choose one of upos"),
        (COLUMNS, {"column": "1"}, "from 2 to 2"),
        (SLASH, {"column": "2"}, "no column '2'"),
        (SLASH, {"format": "xml"}, "Choose one of conllu"),
    ],
)
def test_a_fault_is_named(saved, text, options, message):
    with pytest.raises(GallaeError, match=message):
        read_corpus(saved(text), **options)


def test_missing_sentence_breaks_give_a_warning(saved):
    with pytest.warns(GallaeWarning, match="one sentence"):
        read_corpus(saved("a X\nb Y\n" * 501))


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SLASH.encode())))
    assert read_corpus("-").sentences == WORDS


@pytest.mark.parametrize(
    "text", [*FORMS.values(), "I ca n't\n# 1/2 서울\n", "I\nca\nn't\n\n#\n1/2\n서울\n"]
)
def test_a_file_to_tag_is_written_back_readably(saved, text):
    corpus = read_to_tag(saved(text), {tag for row in TAGS for tag in row})
    assert corpus.sentences == WORDS
    new = [["A", "B", "C"], ["D", "E", "F"]]
    again = read_corpus(saved("\n".join(corpus.retagged(new))))
    assert again.tags == new
    assert [[t if isinstance(t, str) else t[0] for t in row] for row in again.sentences] == WORDS


def test_retagging_conllu_changes_only_the_tags(saved):
    corpus = read_to_tag(saved(CONLLU.replace("AUX", "_")), ["AUX"])
    assert list(corpus.retagged(TAGS)) == CONLLU.splitlines()


def test_text_for_a_character_tagger_keeps_its_spaces(saved):
    corpus = read_to_tag(saved("서울 역\n가자\n"), ["O"], split=None)
    assert corpus.sentences == [["서", "울", " ", "역"], ["가", "자"]]
    written = "\n".join(corpus.retagged([["O"] * 4, ["O"] * 2]))
    assert read_corpus(saved(written)).sentences == corpus.sentences


SCHEMES = {
    "IOB2": "B-PER I-PER I-PER O B-LOC B-LOC",
    "IOBES": "B-PER I-PER E-PER O S-LOC S-LOC",
    "BILOU": "B-PER I-PER L-PER O U-LOC U-LOC",
    "BMES": "B-PER M-PER E-PER O S-LOC S-LOC",
    "type first": "PER_B PER_I PER_I - LOC_B LOC_B",
    "type first, hyphens": "PER-B PER-I PER-I O LOC-B LOC-B",
    "underscore outside": "B-PER I-PER I-PER _ B-LOC B-LOC",
    "bare I": "B_PER I I O B_LOC B_LOC",
}


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("method", ["hmm", "crf"])
def test_every_scheme_of_spans_is_read_learnt_and_scored(saved, scheme, method):
    words, tags = ["김", "철", "수", "는", "서울", "부산"], SCHEMES[scheme].split()
    sentence = "".join(
        f"{n}\t{w}\t{t}\n" for n, (w, t) in enumerate(zip(words, tags, strict=True), 1)
    )
    corpus = read_corpus(saved("\n".join([sentence] * 4)))
    assert corpus.tags == [tags] * 4
    assert spans(tags) == [(0, 3, "PER"), (4, 5, "LOC"), (5, 6, "LOC")]
    tagger = gallae.train_tagger(corpus.sentences, corpus.tags, method)
    scores = score_tagger(tagger, corpus.sentences, corpus.tags)
    assert (scores["span_f1"], scores["span_support"]) == (1, 12)
    assert list(scores["span_types"]) == ["LOC", "PER"]
    odd = tagger.tag([["수", "철", "는", "김"]])[0]
    assert all(well_formed(pair + tuple(tags))[0][1] for pair in pairwise(["O", *odd, "O"]))


@pytest.mark.parametrize("tags", ["S M L", "NN VV-I", "B NOUN", "O", "I O"])
def test_other_tags_mark_no_spans(tags):
    assert not marks_spans(tags.split())


def test_conllu_is_written_composed(saved):
    word = unicodedata.normalize("NFD", "한글")
    corpus = read_to_tag(saved(f"1\t{word}" + "\t_" * 8 + "\n"), ["NOUN"], format="conllu")
    assert next(corpus.retagged([["NOUN"]])).startswith("1\t한글\t_\tNOUN")


def test_a_column_of_token_numbers_is_never_taken_for_the_words(saved):
    for one, two in (("1", "2"), ("0", "1"), ("1.0", "2.0"), ("１", "2")):
        corpus = read_corpus(saved(f"{one}\t서울\tLOC_B\n{two}\t간다\t-\n"))
        assert corpus.sentences == [["서울", "간다"]]
    with pytest.raises(gallae.GallaeError, match="line 3: '2' stands where token number 1"):
        read_corpus(saved("1\t서울\tLOC_B\n\n2\t역\tLOC_I\n3\t간다\t-\n"))
