import os
import shutil
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import pytest

import gallae
from gallae.cli.main import main

ROOT = Path(__file__).parent.parent
# Tests read English, whatever the language of the machine that runs them.
os.environ["GALLAE_LANG"] = "en"


def pytest_runtest_setup(item):
    if item.get_closest_marker("corpus") and not os.environ.get("GALLAE_DATA"):
        pytest.skip("GALLAE_DATA is not set")
    if item.get_closest_marker("neural") and not find_spec("sentence_transformers"):
        pytest.skip("the neural extra is not installed")
    if item.get_closest_marker("browser") and not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")


@pytest.fixture(scope="session")
def corpora():
    return Path(os.environ["GALLAE_DATA"])


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@dataclass
class Finished:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command line in this process: ``cli("train", path, "--json")``."""

    def run(*words):
        capsys.readouterr()
        try:
            main([str(word) for word in words])
            status = 0
        except SystemExit as stop:
            status = stop.code or 0
        return Finished(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def korean(examples):
    return gallae.read_documents(examples / "support_ko.csv")


@pytest.fixture(scope="session")
def english(examples):
    return gallae.read_documents(examples / "support_en.csv")


@pytest.fixture(scope="session")
def korean_model(korean):
    return gallae.train(korean.texts, korean.labels)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))
