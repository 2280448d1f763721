"""Each page's Python blocks, and the ``gallae`` lines of its shell blocks, run in order."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

from gallae.cli.main import COMMANDS

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("README*.md")), *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.M | re.S)


def steps(page):
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            yield code
        elif language == "sh":
            lines = code.replace("\\\n", " ").splitlines()
            yield from (shlex.split(x, comments=True)[1:] for x in lines if x.startswith("gallae "))


def with_marks(page):
    neural = page.stem in ("encoder", "neural-taggers")
    return pytest.param(page, id=page.name, marks=[pytest.mark.neural] * neural)


@pytest.mark.parametrize("page", [with_marks(page) for page in PAGES if any(steps(page))])
def test_the_examples_run(page, tmp_path, monkeypatch, cli):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GALLAE_CACHE", str(tmp_path / "cache"))
    names = {"__name__": "example"}
    for step in steps(page):
        if isinstance(step, str):
            exec(compile(step, page.name, "exec"), names)
        else:
            finished = cli(*step)
            assert finished.status == 0, f"gallae {shlex.join(step)}\n{finished.err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text("utf-8"))
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
        assert (page.parent / target).exists(), target


def test_the_reference_names_all_that_is_public_and_no_flag_that_is_gone(korean_model):
    import gallae

    reference = (ROOT / "docs" / "reference.md").read_text("utf-8")
    commands = runpy.run_path(str(ROOT / "tests" / "release" / "recording.py"))["flags"]()
    flags = {word for own in commands.values() for word in own if word.startswith("--")}
    assert set(re.findall(r"--[a-z][a-z-]+", reference)) == flags | {"--lang", "--help"}
    wanted = {*gallae.__all__, *(f"gallae {name}" for name in COMMANDS), *korean_model.validation}
    wanted |= {name for name in dir(gallae.Model) if not name.startswith("_")}
    for source in (ROOT / "src").rglob("*.py"):
        wanted |= set(re.findall(r"GALLAE_[A-Z]+", source.read_text("utf-8")))
    assert sorted(word for word in wanted if f"`{word}" not in reference) == []
