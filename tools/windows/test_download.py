"""A user's days with the download in dist/, under Wine: ``make test-windows``.

These tests run on Linux, in order, in one fresh prefix. ``SUITE_ARGS`` goes to the pytest that
runs under Wine.
"""

import csv
import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import time
import zipfile

import httpx
import pytest
from playwright.sync_api import sync_playwright

import gallae
from tools.windows import build, wine

DOWNLOAD = build.DIST / f"gallae-{build.version()}-windows-x64"
SETUP = wine.HOME / "Downloads" / "gallae setup.exe"
INSTALLED = wine.HOME / "AppData/Local/Programs/gallae"
KERNELS = wine.HOME / "AppData/Local/gallae/kernels"
SHORTCUT = wine.HOME / "AppData/Roaming/Microsoft/Windows/Start Menu/Programs/gallae.lnk"
PROJECTS, WORK = wine.HOME / "gallae-projects", wine.HOME / "Documents" / "3월 보고"
UNINSTALLERS = r"Software\Microsoft\Windows\CurrentVersion\Uninstall"
PATIENCE_SECONDS = 600
# Wine's `start /wait` returns 3 for any shortcut, so this waits for the process itself.
WATCH = """
import sys, _winapi as api
process = api.OpenProcess(api.PROCESS_ALL_ACCESS, False, int(sys.argv[1]))
print("watching", flush=True)
api.WaitForSingleObject(process, api.INFINITE)
print(api.GetExitCodeProcess(process))
"""
# Windows' clock ticks 64 times a second, and Wine's so often that Dask waits for ever to read the
# same time twice.
WINDOWS_CLOCK = """
import functools, time
time.time = functools.partial(lambda now: int(now() * 64) / 64, time.time)
"""


def run(*words, cwd=WORK):
    done = wine.run(*words, cwd=cwd)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout


def command(*words):
    """Type a command in a terminal, which finds gallae on the user's PATH."""
    return run("cmd", "/c", "gallae", *words)


def until(found):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := found()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return result


def registered(key):
    return wine.run("reg", "query", f"HKCU\\{key}", "/s").stdout.decode("cp949")


@pytest.fixture(scope="module", autouse=True)
def windows():
    wine.fresh_prefix()
    try:
        shutil.copy(f"{DOWNLOAD}-setup.exe", SETUP)
        shutil.copytree(wine.PROJECT / "examples", WORK)
        run(SETUP, "/S")
        yield
    finally:
        wine.stop()


@pytest.mark.parametrize("ending", ["-setup.exe", ".zip"])
def test_a_download_has_at_most_300_mb(ending):
    assert DOWNLOAD.with_name(DOWNLOAD.name + ending).stat().st_size <= 300e6


def test_the_installer_sets_gallae_up_for_its_user():
    assert command("--version") == f"gallae {gallae.__version__}\n".encode()
    assert command("--help").decode().startswith("사용법")
    assert SHORTCUT.exists()
    asked = "import locale, platform; print(locale.getencoding(), platform.machine())"
    assert run(INSTALLED / "python/python.exe", "-c", asked).split() == [b"cp949", b"AMD64"]
    assert not any(INSTALLED.glob("python/DLLs/_wmi*"))
    listed = (INSTALLED / "licences/README.txt").read_text("utf-8").splitlines()[2:]
    without_text = {line.split()[0] for line in listed} - {
        x.name for x in INSTALLED.glob("licences/*")
    }
    # SQLite is in the public domain, and vc only names the package of Microsoft's runtime.
    assert without_text == {"libsqlite", "vc"}


def test_the_extras_need_nothing_more():
    asked = (
        "import huggingface_hub, keyring, onnxruntime, openai, tokenizers;"
        "keyring.set_password('gallae-test', 'host', 'sesame');"
        "print(keyring.get_password('gallae-test', 'host'), openai.OpenAI(api_key='x').api_key)"
    )
    assert run(INSTALLED / "python/python.exe", "-c", asked).split() == [b"sesame", b"x"]


def test_two_double_clicks_at_once_start_one_workbench():
    wine.BROWSED.write_text("")
    started = [wine.start("wine", INSTALLED / "gallae-workbench.exe") for _ in range(2)]
    until(lambda: len(wine.BROWSED.read_text().split()) == 2)
    assert len({address.split("#")[0] for address in wine.BROWSED.read_text().split()}) == 1
    until(lambda: 0 in [each.poll() for each in started])
    run("taskkill", "/f", "/im", "gallae-workbench.exe")
    until(lambda: b"python" not in run("tasklist"))
    # The next test looks for the kernels of its own first start.
    shutil.rmtree(KERNELS, ignore_errors=True)


def test_the_workbench_from_the_start_menu_to_quit():
    tab = runpy.run_path(str(wine.PROJECT / "tests/app/conftest.py"))["WorkbenchTab"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))

        def double_click(file):
            wine.BROWSED.write_text("")
            started = wine.start("wine", "start", "/wait", file)
            page = browser.new_page(locale="ko-KR")
            page.set_default_timeout(PATIENCE_SECONDS * 1000)
            page.goto(until(wine.BROWSED.read_text).strip())
            return started, tab(page)

        _, page = double_click(SHORTCUT)
        page.at("new")
        until(lambda: any(KERNELS.rglob("*.nbi")))
        page.drop({"3월 문의.xlsx": (WORK / "tickets_ko.xlsx").read_bytes()})
        page.click("#continue")
        page.at("classes")
        page.go("label")
        page.wait_for_selector("#guess")
        text, label = page.text_content("#passage .passage"), page.text_content("#guess")
        page.press("Enter")
        page.settle()
        filled = gallae.read_documents(page.download("filled", WORK), labelled=False)
        assert label.endswith(filled.cells("소분류")[filled.texts.index(text)])

        # A copy of the project on a network drive opens in the workbench that is running.
        share = wine.PREFIX / "dosdevices/unc/server/팀 공유"
        share.mkdir(parents=True)
        shutil.copy(PROJECTS / "3월 문의.gallaeproject", share / "4월 #1.gallaeproject")
        for key in (".gallaeproject", "gallae.project"):
            # Windows shows a user's own file types in HKCR by itself, and Wine doesn't.
            run("reg", "copy", f"HKCU\\Software\\Classes\\{key}", f"HKCR\\{key}", "/s", "/f")
        second, other = double_click(r"\\server\팀 공유\4월 #1.gallaeproject")
        other.says("#project", "4월 #1")
        other.wait_for_selector("#guess")
        other.press("Enter")
        assert second.wait(PATIENCE_SECONDS) == 0
        assert other.url.split("#")[0] == page.url.split("#")[0]

        assert wine.run(SETUP, "/S").returncode == 2, "it must not replace a running gallae"
        (address,) = KERNELS.parent.glob("addresses/*.json")
        pid = json.loads(address.read_bytes())["pid"]
        watcher = wine.start("wine", INSTALLED / "python/python.exe", "-c", WATCH, pid)
        assert watcher.stdout.readline().split() == [b"watching"]
        other.click("#quit")
        other.click("dialog .primary")
        assert watcher.communicate(timeout=PATIENCE_SECONDS)[0].split() == [b"0"]
    until(lambda: b"python" not in run("tasklist"))


def test_fill_and_trend():
    levels = ("--level", "대분류", "--level", "소분류")
    command("fill", "half_year_ko.csv", *levels, "-o", "채운 표.xlsx", "--model", "윈도우.gallae")
    assert all(gallae.read_documents(WORK / "채운 표.xlsx", labelled=False).cells("소분류"))
    trend = ["trend", "윈도우.gallae", "채운 표.xlsx", "--time", "접수일", "--json"]
    there = json.loads(command(*trend, "-o", "추이.xlsx", "--report", "추이.html"))
    here = subprocess.check_output([sys.executable, "-m", "gallae", *trend], cwd=WORK)
    assert there["rows"] == [pytest.approx(row, abs=1e-3) for row in json.loads(here)["rows"]]
    assert "배송" in (WORK / "추이.html").read_text("utf-8")


def predictions(output):
    rows = [json.loads(line) for line in output.splitlines()]
    assert len(rows) > 100
    return [(row["predicted"], row["needs_review"]) for row in rows], [
        row["confidence"] for row in rows
    ]


@pytest.mark.parametrize("model", ["윈도우.gallae", "리눅스.gallae"])
def test_a_model_predicts_the_same_on_both_systems(model):
    if model == "리눅스.gallae":
        gallae.train(WORK / "support_ko.csv").save(WORK / model)
    words = ["predict", model, "unlabelled_ko.xlsx", "--json"]
    there = predictions(command(*words))
    here = predictions(subprocess.check_output([sys.executable, "-m", "gallae", *words], cwd=WORK))
    assert there[0] == here[0]
    assert there[1] == pytest.approx(here[1], abs=1e-4)


def test_a_redirected_table_has_its_own_line_breaks_and_its_hangul():
    text = "택배가\r\n안 와요"
    (WORK / "두 줄.csv").write_bytes(f'내용\r\n"{text}"\r\n'.encode("cp949"))
    output = command("predict", "리눅스.gallae", "두 줄.csv")
    assert [row[0] for row in csv.reader(output.decode().splitlines(True))] == ["내용", text]


def test_the_launcher_serves_from_two_workers_which_end_with_it():
    words = ["serve", "리눅스.gallae", "--port", "0", "--workers", "2"]
    server = wine.start("wine", INSTALLED / "gallae.exe", *words, cwd=WORK)
    found = (re.search(rb"http://127\.0\.0\.1:\d+", line) for line in server.stderr)
    with httpx.Client(base_url=next(filter(None, found))[0].decode(), trust_env=False) as client:
        asked = {"texts": ["택배가 안 와요"]}
        answer = client.post("/predict", json=asked, timeout=PATIENCE_SECONDS).json()
    run("taskkill", "/f", "/im", "gallae.exe")
    until(lambda: b"python" not in run("tasklist"))
    assert answer["predictions"][0]["predicted"] == "배송"


def test_the_portable_zip_runs_wherever_it_is_unpacked():
    with zipfile.ZipFile(f"{DOWNLOAD}.zip") as archive:
        archive.extractall(folder := wine.HOME / "Desktop" / "새 폴더 (2)")
    said = run(folder / "gallae/gallae.exe", "predict", "리눅스.gallae", "--say", "택배가 안 와요")
    assert "gallae-workbench.exe" in (folder / "gallae/README.txt").read_text("utf-8-sig")
    shutil.rmtree(folder)
    assert said.decode().startswith("배송")


def saved_projects():
    found = {path.name: path.read_bytes() for path in PROJECTS.glob("*.gallaeproject")}
    assert found
    return found


def test_installing_over_it_keeps_the_projects_and_nothing_of_the_old_program():
    before = saved_projects()
    (old := INSTALLED / "python/Lib/site-packages/gallae/retired.py").touch()
    run(SETUP, "/S")
    assert (saved_projects(), old.exists()) == (before, False)
    assert registered("Environment").count("gallae") == 1


def install_in(folder):
    """The installer wants the folder without quotation marks, so its words go one by one."""
    return wine.run(SETUP, "/S", *f"/D={folder}".split()).returncode


def test_a_folder_that_is_not_gallaes_to_change_is_refused_and_nothing_changes():
    before = registered(UNINSTALLERS)
    (own := wine.DRIVE / "업무 도구/licences/내 인증서.txt").parent.mkdir(parents=True)
    own.touch()
    assert install_in(wine.windows_path(own.parent.parent)) == 2
    # Under Wine this stands for Program Files, since not even root may write there.
    assert install_in(r"Z:\proc\gallae") == 2
    assert own.exists() and registered(UNINSTALLERS) == before
    assert command("--version").startswith(b"gallae")


def test_installing_in_another_folder_leaves_one_copy():
    other = wine.DRIVE / "내 프로그램"
    for folder, earlier in [(other, INSTALLED), (INSTALLED, other)]:
        assert install_in(wine.windows_path(folder)) == 0
        assert (folder / "gallae.exe").exists() and not earlier.exists()
        path = registered("Environment")
        assert wine.windows_path(folder) in path and wine.windows_path(earlier) not in path


def test_the_test_suite_passes(capsys):
    """It runs on the installed package, and lists each test that it skips, with the reason."""
    python, copy = INSTALLED / "python", wine.HOME / "Documents" / "소스 코드"
    tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=wine.PROJECT).decode()
    for name in tracked.split("\0")[:-1]:
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(wine.PROJECT / name, copy / name)
    # Some tests start Python with a search path of their own, which this file would forbid.
    next(python.glob("*._pth")).unlink()
    (python / "Lib/sitecustomize.py").write_text(WINDOWS_CLOCK)
    tools = ["-r", "pyproject.toml", "--extra", "test", "-c", build.HERE / "packages.lock"]
    place = ["--target", python / "Lib/site-packages", *build.FOR_WINDOWS]
    build.uv("pip", "install", *place, *tools, *build.LEFT_OUT)
    pytest_there = [python / "python.exe", "-m", "pytest", "-q", "-rfEs"]
    workers = ["-n", min(os.cpu_count() or 1, 4), "--dist", "loadfile"]
    with capsys.disabled():
        asked = shlex.split(os.environ.get("SUITE_ARGS", ""))
        # pytest-xdist sends its workers a path in UTF-8, which they would read as code page 949.
        streams = {"PYTHONIOENCODING": "utf-8"}
        assert wine.show(*pytest_there, *workers, *asked, cwd=copy, env=streams) == 0


def test_uninstalling_leaves_only_the_users_own_files():
    before = saved_projects()
    (own := INSTALLED / "메모.txt").touch()
    (KERNELS.parent / "llm").mkdir(exist_ok=True)
    for name in ("llm/answers.jsonl", "language-model.json"):
        (KERNELS.parent / name).touch()
    run(INSTALLED / "uninstall.exe", "/S")
    # The uninstaller goes on in a copy of itself, and removes its own entry last.
    until(lambda: "gallae" not in registered(UNINSTALLERS))
    assert (list(INSTALLED.iterdir()), saved_projects()) == ([own], before)
    assert not SHORTCUT.exists() and not KERNELS.parent.exists()
    assert "gallae" not in registered("Environment") + registered(r"Software\Classes")
