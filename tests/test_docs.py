"""The manual's examples run and print what it shows, its links lead somewhere, and its reference
is complete. ``python tools/doc_examples.py`` rewrites the outputs that these tests find outdated.
"""

import re
import runpy
from pathlib import Path

import pytest

from gallae.cli.main import COMMANDS

ROOT = Path(__file__).parent.parent
TOOL = runpy.run_path(str(ROOT / "tools" / "doc_examples.py"))
PAGES = TOOL["PAGES"]
EXAMPLES = {page.name: TOOL["find_examples"](page.read_text("utf-8")) for page in PAGES}
CARDS = [*sorted((ROOT / "src").rglob("*.md")), ROOT / "examples" / "README.md"]
BLOCK = re.compile(r"^```([\w-]+)\n(.*?)^```$", re.M | re.S)


def check(examples, folder):
    assert examples
    for example, printed in TOOL["outdated"](examples, folder):
        assert example.shown == printed, (
            f"{example.code}Run tools/doc_examples.py if this is right."
        )


@pytest.mark.parametrize("name", [name for name in EXAMPLES if EXAMPLES[name]])
def test_the_examples_print_what_the_page_shows(name, tmp_path):
    check([example for example in EXAMPLES[name] if not example.neural], tmp_path)


@pytest.mark.neural
def test_the_neural_examples_print_what_the_page_shows(tmp_path):
    check([each for examples in EXAMPLES.values() for each in examples if each.neural], tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_output_escapes_the_comparison(page):
    examples = EXAMPLES[page.name]
    shown = [example for example in examples if example.shown]
    assert len(shown) == page.read_text("utf-8").count("```output"), "an output has no example"
    assert [each.code for each in examples if "print(" in each.code and not each.shown] == []


@pytest.mark.parametrize(
    ("printed", "agrees"),
    [
        ("late  (0.83), 71.5% of 120\n\nend", True),
        ("lost (0.81), 70% of 120\nend", False),
        ("late (0.84), 70% of 120\nend", False),
        ("late (0.81), 73% of 120\nend", False),
        ("late (0.81), 0.70 of 120\nend", False),
        ("late (0.81), 70% of 121\nend", False),
        ("late (0.81), 70% of 120 end", False),
        ("late (0.81), 70% of 120\nend 0.5", False),
    ],
)
def test_only_scores_may_differ_and_only_a_little(printed, agrees):
    shown = "late (0.81), 70% of 120\nend"
    assert TOOL["agree"](shown, printed, TOOL["TOLERANCE"]) is agrees
    assert not TOOL["agree"](shown, printed, 0)


def test_a_wrong_output_fails_until_it_is_refreshed(tmp_path):
    page = tmp_path / "page.md"
    example = "```python\nprint('a 0.51', 'b', 'c', sep='\\n')\n```\n\n```output\n{}\n…\n```\n"
    page.write_text(example.format("a 0.50"), "utf-8")
    with pytest.raises(AssertionError):
        check(TOOL["find_examples"](page.read_text("utf-8")), tmp_path / "run")
    TOOL["refresh"](page)
    assert page.read_text("utf-8") == example.format("a 0.51")


def test_a_command_that_fails_fails_its_page(tmp_path):
    with pytest.raises(RuntimeError, match="status 2"):
        check(TOOL["find_examples"]("```sh\ngallae train missing.csv\n```\n"), tmp_path)


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    """The anchors that GitHub makes of a page's headings."""
    headings = re.findall(r"^#+ (.+)$", prose(page), re.M)
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [*PAGES, *CARDS], ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_anchors_lead_somewhere(page):
    assert len(set(anchors(page))) == len(anchors(page)), "two headings have one anchor"
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
    for picture in re.findall(r'<img src="([^"]+)"', prose(page)):
        assert (page.parent / picture).exists(), picture


def test_the_pages_that_the_code_names_exist():
    sources = [*CARDS, *ROOT.glob("examples/*.toml")]
    for folder in ("src", "benchmarks", "tools"):
        sources += (ROOT / folder).rglob("*.py")
    text = "\n".join(source.read_text("utf-8") for source in sources)
    named = set(re.findall(r"\bdocs/[\w.-]+\.md", text))
    assert named
    assert sorted(name for name in named if not (ROOT / name).exists()) == []


@pytest.mark.parametrize(
    ("name", "field"), [("guide-analyst.md", "msgid"), ("guide-analyst.ko.md", "msgstr")]
)
def test_the_analysts_guide_names_only_what_the_screens_show(name, field):
    catalogue = (ROOT / "src" / "gallae" / "runtime" / "locale" / "ko.po").read_text("utf-8")
    shown = set(re.findall(rf'^{field} "(.*)"$', catalogue, re.M))
    # The first step is on the screens of Windows.
    steps = " ".join(prose(ROOT / "docs" / name).partition("\n## 2.")[2].split())
    named = set(re.findall(r"\*\*(.+?)\*\*", steps))
    assert len(named) > 20 and sorted(named - shown) == []


def test_the_readmes_give_the_benchmarks_figures():
    tool = runpy.run_path(str(ROOT / "tools" / "headline_figures.py"))
    for path in tool["READMES"]:
        text = path.read_text("utf-8")
        assert text == tool["with_figures"](text), "Run tools/headline_figures.py."
        assert text == tool["with_figures"](re.sub(r"\| \*\*\d", "| **1", text))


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
