"""A second start, and quitting from the page."""

import json
import os
import subprocess
import sys
import threading
import webbrowser
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from gallae.app import instance


def test_a_second_start_opens_its_file_in_the_first(server, tickets, cli, tmp_path, monkeypatch):
    visitor = server.visitor()
    visitor.open("3월.csv", tickets[:30], learning=False)
    (tmp_path / "4월 #1.gallaeproject").write_bytes(
        (server.folder / "3월.gallaeproject").read_bytes()
    )
    monkeypatch.setattr(webbrowser, "open", (opened := []).append)
    monkeypatch.chdir(tmp_path)
    for words in ([], ["4월 #1.gallaeproject"]):
        assert cli("app", *words, "--projects", server.folder).status == 0
    known = {each["name"]: each["id"] for each in visitor.ask("/api/home")["projects"]}
    assert opened == [f"{server.address}#/new", f"{server.address}#/{known['4월 #1']}/label"]

    done = cli("app", "없는 파일.csv", "--projects", server.folder, "--lang", "ko")
    assert (done.status, "없는 파일.csv" in done.err, len(opened)) == (2, True, 2)


def test_files_that_are_dropped_together_open_together(server, cli, examples, monkeypatch):
    monkeypatch.setattr(webbrowser, "open", (opened := []).append)
    names = ["support_ko.csv", "new_ko.csv"]
    assert cli("app", *(examples / x for x in names), "--projects", server.folder).status == 0
    view = server.visitor().preview(opened[0].split("draft=")[1])
    assert sorted(part["name"] for part in view["parts"]) == sorted(names)


def test_a_second_start_loads_none_of_the_slow_libraries(server):
    script = (
        "import sys, webbrowser; from gallae.cli.main import main; webbrowser.open = str;"
        "main(['app', '--projects', sys.argv[1]]); print({'fastapi', 'scipy'} & {*sys.modules})"
    )
    said = subprocess.check_output([sys.executable, "-c", script, server.folder], timeout=120)
    assert said.decode().split() == [f"{server.address}#/new", "set()"]


def test_a_start_waits_for_the_one_that_is_under_way(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    second = threading.Thread(target=lambda: instance.turn_to_start().close())
    with instance.turn_to_start():
        second.start()
        second.join(0.3)
        assert second.is_alive()
    second.join(60)
    assert not second.is_alive()


def test_the_pages_token_alone_opens_no_file_on_the_disk(visitor, examples):
    asked = {"paths": [str(examples / "support_en.csv")], "key": "sesame"}
    visitor.ask("/api/start", asked, 403)
    assert visitor.ask("/api/home")["start"] is None


def test_another_program_at_the_old_port_is_not_given_the_token(tmp_path):
    listener, token = instance.open_address(tmp_path, None)
    address, heard = listener.getsockname(), []
    listener.close()

    class Stranger(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(f"{self.path} {self.headers}")
            self.wfile.write(b'HTTP/1.0 200 OK\r\n\r\n{"proof": "trust me"}')

        do_POST = do_GET

    with HTTPServer(address, Stranger) as stranger:
        threading.Thread(target=stranger.serve_forever, args=[0.01], daemon=True).start()
        assert instance.hand_over(tmp_path, [tmp_path / "a.csv"]) is None
        stranger.shutdown()
    assert len(heard) == 1 and token not in heard[0]
    assert instance.hand_over(tmp_path, []) is None


def test_on_windows_the_token_is_not_kept_among_the_projects(tmp_path, monkeypatch):
    monkeypatch.setattr(instance, "_WINDOWS", True)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "own"))
    listener, token = instance.open_address(tmp_path / "shared", None)
    listener.close()
    (file,) = tmp_path.rglob("*.json")
    assert file.is_relative_to(tmp_path / "own") and json.loads(file.read_bytes())["token"] == token
    assert os.name == "nt" or file.parent.stat().st_mode & 0o077 == 0


def test_a_later_state_has_a_later_tick_while_the_clock_stands_still(visitor, tickets, monkeypatch):
    """The page drops a state whose tick is no later, and Windows' clock moves every 16 ms."""
    visitor.open("a.csv", tickets[:30], learning=False)
    monkeypatch.setattr("time.time_ns", lambda: 1)
    assert visitor.state["tick"] < visitor.state["tick"]


@pytest.mark.browser
def test_the_page_ends_the_workbench(server, browser, tabs):
    page = tabs(browser, "new")
    page.click("#quit")
    page.click("dialog .primary")
    page.wait_for_selector("#lost")
    assert server.process.wait() == 0
    assert list(server.temporary.iterdir()) == []
    server.kill()
    server.start()
    page.wait_for_selector("#quit")
