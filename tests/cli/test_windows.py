"""What differs on Windows, tried on any system. ``make test-windows`` tries it under Wine."""

import io
import json
import re
import runpy
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gallae import GallaeError
from gallae.app import exports
from gallae.cli import app, console, desktop, main
from gallae.files import decoding

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / "tools" / "windows"


def test_progress_is_wiped_without_escape_sequences(monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := io.StringIO())
    monkeypatch.setattr(terminal, "isatty", lambda: True)

    def on_screen():
        line = ""
        for piece in re.sub("[가-힣]", "##", terminal.getvalue()).split("\r"):
            line = piece + line[len(piece) :]
        return line.rstrip()

    reporter = console.TerminalReporter()
    reporter.progress("텍스트를 읽는 중입니다")
    reporter.progress("Short")
    assert re.fullmatch(r"\[ +\d+ s\] Short", on_screen())
    console.clear_progress()
    assert on_screen() == ""


def test_a_library_that_kept_the_terminal_finds_it_closed(monkeypatch):
    """Colorama writes an escape sequence at exit to the stream that it saw, if that is open."""
    monkeypatch.setattr(sys, "stdout", terminal := io.StringIO())
    monkeypatch.setattr(terminal, "isatty", lambda: True)
    kept = []
    monkeypatch.setattr(main, "_dispatch", lambda _: kept.append(sys.stdout))
    main.main(["info"])
    assert kept[0].closed and not terminal.closed


def started_by(*callers):
    """A process. Its ``callers`` go from its parent upwards."""
    process = None
    for name, *words in [*reversed(callers), ["python.exe"]]:
        answers = {"name": name, "cmdline": [name, *words], "parent": process}
        process = SimpleNamespace(**{key: lambda x=x: x for key, x in answers.items()})
    return process


@pytest.mark.parametrize("words", [[], ["3월.xlsx", "4월.xlsx"]])
@pytest.mark.parametrize("caller", ["Explorer.EXE", "cmd.exe"])
def test_a_double_click_on_the_command_opens_the_workbench(monkeypatch, cli, words, caller):
    ran = []
    monkeypatch.setattr(app, "run", lambda _, rest, name, summary: ran.append([name, *rest]))
    monkeypatch.setattr(psutil, "Process", lambda: started_by(["gallae.exe", *words], [caller]))
    windows = {"platform": "win32", "argv": ["gallae", *words], "stdout": None}
    monkeypatch.setattr(console, "sys", SimpleNamespace(**windows, stderr=io.StringIO()))
    cli(*words, "--lang", "en")
    assert ran == ([["gallae app", *words]] if caller == "Explorer.EXE" else [])


def test_a_backslash_that_swallowed_a_quotation_mark_is_named(monkeypatch):
    monkeypatch.setattr(decoding, "sys", SimpleNamespace(platform="win32"))
    with pytest.raises(GallaeError, match="leave that backslash out"):
        decoding.open_binary('월 별" -o out.csv')


@pytest.mark.parametrize(
    ("word", "typed"),
    [
        (r"C:\시험 사용자\a&b's.gallaeproject", '"C:\\시험 사용자\\a&b\'s.gallaeproject"'),
        ("$(it's)", "'$(it''s)'"),
        ("a“b", "'a“b'"),
    ],
)
def test_the_pages_commands_suit_both_shells_where_they_can(monkeypatch, word, typed):
    monkeypatch.setattr(exports, "sys", SimpleNamespace(platform="win32"))
    assert exports._quoted(word) == typed


def piped(monkeypatch, text, *callers):
    """The bytes of a command's text on Korean Windows."""
    process = started_by(*callers)
    stream = io.TextIOWrapper(io.BytesIO(), "cp949", newline="\r\n")
    with monkeypatch.context() as patch:
        patch.setattr(psutil, "Process", lambda: process)
        patch.setattr(console, "_kernel32", lambda: SimpleNamespace(GetConsoleOutputCP=lambda: 949))
        patch.setattr(main, "_dispatch", lambda _: print(text, end=""))
        for name, value in {"platform": "win32", "argv": ["gallae", "info"]}.items():
            patch.setattr(sys, name, value)
        patch.setattr(sys, "stdout", stream)
        patch.setattr(sys, "stderr", io.StringIO())
        main.main(["info"])
    return stream.buffer.getvalue()


@pytest.mark.parametrize(
    "callers",
    [
        [["gallae.exe", "info"], ["cmd.exe"], ["powershell.exe"]],
        [["gallae.exe", "info"], ["pwsh.exe"]],
        [["gallae.exe", "info"], ["python.exe", "script.py"], ["powershell.exe"]],
        [],
    ],
)
def test_a_pipe_gets_the_same_bytes_as_on_linux(monkeypatch, callers):
    text = '내용\n"두\r\n줄 😀"\n'
    assert piped(monkeypatch, text, *callers) == text.encode()


def test_windows_powershell_gets_the_code_page_that_it_reads(monkeypatch):
    text = json.dumps({"label": "배송 😀"}, ensure_ascii=False)
    callers = [["python.exe", "gallae.exe", "info"], ["gallae.exe", "info"], ["PowerShell.exe"]]
    read = piped(monkeypatch, text, *callers).decode("cp949")
    assert "배송" in read and json.loads(read) == {"label": "배송 😀"}


def test_without_a_console_a_fault_is_shown_in_a_box(tmp_path, monkeypatch):
    (tmp_path / "-깨진 파일.gallaeproject").write_bytes(b"SQLite format 3\0 and no more")
    monkeypatch.chdir(tmp_path)
    (home := tmp_path / "home").mkdir()
    for name in ("HOME", "USERPROFILE", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setattr(desktop, "_show_fault", (shown := []).append)
    monkeypatch.setattr(sys, "argv", ["gallae-workbench.exe", "-깨진 파일.gallaeproject"])
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        for name in ("stdin", "stdout", "stderr"):
            patch.setattr(sys, name, None)
        desktop.main()
    assert len(shown) == 1 and re.fullmatch("Error: .*깨진 파일.*", shown[0])


def test_the_installer_changes_only_its_own_entry_of_the_path():
    changed = runpy.run_path(str(TOOLS / "user_path.py"))["changed"]
    before, folder = r"%USERPROFILE%\bin;;C:\도구\gallae2", r"C:\도구\gallae"
    added = changed(before, folder, True)
    assert added == changed(added, folder, True) == f"{before};{folder}"
    assert changed(f"{before};{folder.upper()}\\", folder, False) == before
    assert changed("", folder, True) == folder


def test_the_download_leaves_out_the_module_that_can_crash_python(tmp_path):
    (folder := tmp_path / "DLLs").mkdir()
    for name in ("_ssl.pyd", "_wmi.pyd"):
        (folder / name).touch()
    build = runpy.run_path(str(TOOLS / "build.py"))
    build["remove"](tmp_path, build["_UNUSED_IN_PYTHON"])
    assert [file.name for file in folder.iterdir()] == ["_ssl.pyd"]


def test_the_download_pins_every_dependency_with_a_checksum():
    """After a change of dependencies, ``make windows ARGS=--update`` mends this."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    lock = (TOOLS / "packages.lock").read_text("utf-8")
    pinned = dict(re.findall(r"^([\w-]+)==(\S+) \\\n +--hash=sha256:", lock, re.MULTILINE))
    assert len(pinned) == lock.count("==")
    extras = runpy.run_path(str(TOOLS / "build.py"))["EXTRAS"]
    optional = [line for name in extras for line in project["optional-dependencies"][name]]
    for line in project["dependencies"] + optional:
        wanted = Requirement(line)
        if not wanted.marker or wanted.marker.evaluate({"sys_platform": "win32"}):
            assert pinned[canonicalize_name(wanted.name)] in wanted.specifier
    assert "://" not in lock + (TOOLS / "python.lock").read_text("utf-8")
