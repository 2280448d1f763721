"""What every command shares: languages, help, usage errors, signals and odd outputs."""

import errno
import io
import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from gallae.cli import main
from gallae.cli.console import TerminalReporter, system_language, width
from gallae.runtime.messages import Message


@pytest.fixture(scope="module")
def model(korean_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("terminal") / "ko.gallae"
    korean_model.save(path)
    return str(path)


def test_the_flag_outranks_the_variable_which_outranks_the_system(cli, monkeypatch):
    for name in ("GALLAE_LANG", "LC_ALL", "LC_MESSAGES"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("LANG", "ko_KR.UTF-8")
    assert cli("--help").out.startswith("사용법")
    monkeypatch.setenv("GALLAE_LANG", "en")
    assert cli("--help").out.startswith("Usage")
    assert cli("info", "-h", "--lang=KO").out == cli("--lang", "ko", "info", "-h").out
    assert cli("tagger", "train", "--lang", "ko", "-h").out.startswith(
        "사용법: gallae tagger train"
    )
    monkeypatch.setenv("GALLAE_LANG", "kok_IN")
    assert system_language() == "en"


@pytest.mark.parametrize(
    ("words", "english", "korean"),
    [
        ("trian a.csv", "Did you mean train?", "명령은 없습니다"),
        ("train", "DATA is missing.", "DATA가 빠졌습니다"),
        ("train a.csv --efort best", "no flag --efort. Did you mean --effort?", "옵션은 없습니다"),
        ("train a.csv --folds", "--folds needs a value.", "값이 필요합니다"),
        ("train a.csv --folds x", "--folds is 'x'. Give a whole number.", "정수를"),
        ("train a.csv --beta=x", "--beta is 'x'. Give a number.", "숫자를"),
        ("train a.csv --json=1", "--json takes no value.", "값을 받지 않습니다"),
        ("train a.csv --threads 0", "a whole number of 1 or more", "1 이상의 정수"),
        ("serve m --port 70000", "from 0 to 65,535", "0부터 65,535까지"),
        ("info a b c", "'b c' is more than", "따옴표"),
        ("tagger", "Name one of its commands: train", "하위 명령"),
        ("tagger trian", "Did you mean train?", "명령은 없습니다"),
        ("analyze --format x", "one of table, jsonl", "중 하나"),
    ],
)
def test_a_usage_error_is_one_line_in_either_language(cli, words, english, korean):
    for lang, expected in (("en", english), ("ko", korean)):
        done = cli("--lang", lang, *words.split())
        assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
        assert expected in done.err
    assert not re.search("[a-z]{2} [a-z]+ [a-z]{2}", done.err)


def test_a_text_may_look_like_a_flag(cli, model):
    for text in ("--lang", "--help"):
        said = cli("predict", model, "--top-k", 1, "--say", text, "--json")
        assert json.loads(said.out)["text"] == text
    assert "Give ko or en" in cli("info", model, "--lang", "fr").err


def test_korean_help_fits_the_terminal(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "70")
    assert max(map(width, cli("--lang", "ko", "--help").out.splitlines())) <= 70


def test_a_log_gets_one_line_for_each_stage(capsys):
    reporter = TerminalReporter()
    for name in ("a", "b"):
        for number in range(3):
            reporter.progress(Message("{stage}: {n}", stage=Message(name), n=number))
    assert capsys.readouterr().err == "a: 0\nb: 0\n"


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_text_cannot_command_the_terminal(model, tmp_path, monkeypatch, flags):
    text = "환불\x1b]0;x\x07\x9b2J"
    (tmp_path / "in.csv").write_text(f"번호,내용\n1,{text}\n", "utf-8")
    for output in (Terminal(), io.StringIO()):
        monkeypatch.setattr(sys, "stdout", output)
        main.main(["predict", model, str(tmp_path / "in.csv"), *flags])
        written = output.getvalue()
        assert bool(re.search("[\x1b\x07\x9b]", written)) != output.isatty()
        assert not flags or json.loads(written)["내용"] == text


def test_a_closed_pipe_on_windows_is_no_error(cli, monkeypatch):
    def fail(_):
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(main, "_dispatch", fail)
    monkeypatch.setattr(sys, "platform", "linux")
    assert cli("info").status == 2
    monkeypatch.setattr(sys, "platform", "win32")
    done = cli("info")
    assert (done.status, done.err) == (1, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_behind_standard_output_is_one_message():
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "gallae", "--version"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2 and done.stderr.count("\n") == 1
    assert "disk is full" in done.stderr and "standard output" in done.stderr


WRITING = """
import signal, sys, time
from gallae.cli import main
from gallae.files.atomic import atomic_write

class Finalizer:
    def __del__(self):
        signal.raise_signal(int(sys.argv[1]))
        time.sleep(20)

def write(_):
    with atomic_write("out.csv"):
        if sys.argv[2] == "finalizer":
            Finalizer()
            time.sleep(20)
            print("went on")
        try:
            Finalizer.__del__(None)
        except KeyboardInterrupt:
            raise ImportError("as a compiled module does") from None

main._dispatch = write
signal.signal(signal.SIGINT, signal.default_int_handler)
main.main()
"""


@pytest.mark.parametrize("place", ["import", "finalizer"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_command_quietly_and_leaves_no_file(number, place, tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", WRITING, str(int(number)), place],
        cwd=tmp_path,
        capture_output=True,
    )
    assert (done.returncode, done.stdout, done.stderr) == (128 + number, b"", b"")
    assert list(tmp_path.iterdir()) == []
