import ast
import pickle
import re
import runpy
from pathlib import Path
from string import Formatter

import pytest

from gallae.report.shell import script_words
from gallae.runtime import messages
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message, joined, listed, localized, speaking
from gallae.runtime.reporter import Cancelled, Reporter, note, progress, reporting
from gallae.runtime.threads import limit_threads, parallel_map

TOOL = runpy.run_path(str(Path(__file__).parent.parent / "tools" / "messages.py"))
SPEAKERS = {"GallaeError", "GallaeValueError", "GallaeTypeError", "warn", "note", "progress", "say"}


def fields(template):
    return {name for _, name, spec, _ in Formatter().parse(template) if name and "|" not in spec}


def test_every_message_is_translated_with_its_fields():
    korean = TOOL["read_translations"]()
    assert [each for each in TOOL["templates"]() if not korean.get(each)] == []
    assert [each for each in korean if fields(each) != fields(korean[each])] == []


def test_a_scripts_korean_has_no_particle_that_only_python_could_choose():
    sources = "".join(path.read_text("utf-8") for path in TOOL["SOURCE"].rglob("*.js"))
    with speaking("ko"):
        words = script_words(sources)
    assert len(words) > 200
    assert [each for each in words.values() if messages._PARTICLE.search(each)] == []


def test_the_compiled_catalogue_is_up_to_date():
    _, compiled = TOOL["catalogue_files"](TOOL["read_translations"]())
    assert TOOL["CATALOGUE"].with_suffix(".mo").read_bytes() == compiled, "run make messages"


def english_in(node):
    """Whether an expression holds English words outside a message's template or a command."""
    if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "code":
        return False
    if isinstance(node, ast.Constant):
        return isinstance(node.value, str) and bool(re.search(r"[A-Za-z]{2} [a-z]", node.value))
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "Message":
        children = node.keywords if isinstance(node.args[0], ast.Constant) else children
    return any(map(english_in, children))


def test_nothing_is_said_past_the_catalogue():
    found = [
        f"{path.relative_to(TOOL['SOURCE'])}:{node.lineno}"
        for path in TOOL["SOURCE"].rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Call)
        and getattr(node.func, "id", None) in {*SPEAKERS, "Message"}
        and english_in(node)
    ]
    assert found == []


@pytest.mark.parametrize(
    ("template", "word", "expected"),
    [
        ("{word}을(를)", "환불", "환불을"),
        ("{word!r}을(를)", "결제", "'결제'를"),
        ("{word}(으)로", "파일", "파일로"),
        ("{word}(으)로", "배송", "배송으로"),
        ("{word}이(가)", "tickets.xlsx", "tickets.xlsx가"),
        ("{word}은(는)", "label", "label은"),
        ("{word}과(와)", "JSON", "JSON과"),
        ("{word}이(가)", 3, "3이"),
        ("{word}(으)로", "90%", "90%로"),
        ("{word}(이)라는", "계정", "계정이라는"),
        ("{word}이(가)", "을(를) 漢", "을(를) 漢이(가)"),
    ],
)
def test_a_particle_fits_the_word_before_it(monkeypatch, template, word, expected):
    monkeypatch.setattr(messages, "translated", lambda *_: template)
    assert localized(Message("{word}", word=word), "ko") == expected


def test_a_message_is_english_until_it_is_localized(monkeypatch):
    error = GallaeValueError(joined([listed(["{a}", "b", "c"], 1), "!"]))
    error = pickle.loads(pickle.dumps(error))
    assert error.args[0] == str(error) == "{a} and 2 more !"
    with speaking("ko"):
        assert str(error) == "{a} 외 2개 !"
    monkeypatch.setenv("GALLAE_LANG", "ko_KR")
    assert str(error) == "{a} 외 2개 !"
    assert [Message("{n} {n:row|rows}", n=n) for n in (1, 2)] == ["1 row", "2 rows"]


def test_a_reporter_hears_the_thread_pool_and_can_stop_it():
    heard, reporter = [], Reporter()
    reporter.note = heard.append
    with reporting(reporter), limit_threads(3):
        parallel_map(note, "abcdef")
        assert sorted(heard) == list("abcdef")
        reporter.cancelled = True
        with pytest.raises(Cancelled):
            progress("a")
        with pytest.raises(Cancelled):
            parallel_map(note, "gh")
    assert len(heard) == 6
