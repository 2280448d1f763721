import json
import re
from dataclasses import dataclass
from html import unescape
from pathlib import Path

import pytest

import gallae
from gallae.report.page import write_report
from gallae.training.dataset import Dataset
from gallae.training.options import Options
from gallae.training.run import train_model


@dataclass
class Report:
    """``source`` is the file less Plotly, and ``text`` what can be read without scripts."""

    path: Path

    def __post_init__(self):
        whole = self.path.read_text("utf-8")
        self.source = re.sub(r"<script>.*?</script>", "", whole, flags=re.S)
        self.data = json.loads(re.search(r'id="data">(.*?)</script>', whole, re.S)[1])
        self.text = self.read(re.search(r"<main>.*</main>", self.source, re.S)[0])

    def section(self, name):
        return re.search(rf'<section id="{name}">(.*?)</section>', self.source, re.S)[1]

    @staticmethod
    def read(html):
        return " ".join(unescape(re.sub(r"<[^>]+>", "", html)).split())


@pytest.fixture(scope="session")
def read_report():
    return Report


@pytest.fixture(scope="session")
def train_run():
    def train(texts, labels, **options):
        options = Options(effort="fast", **options)
        return train_model(Dataset.of(texts, labels, options), options)

    return train


@pytest.fixture(scope="session")
def report_of(tmp_path_factory):
    def write(run, **options):
        path = tmp_path_factory.mktemp("report") / "report.html"
        write_report(path, run.model, run=run, **options)
        return Report(path)

    return write


@pytest.fixture(scope="session")
def support(examples):
    documents = gallae.read_documents(examples / "support_en.csv")
    return documents.texts, documents.labels


@pytest.fixture(scope="session")
def run(train_run, support):
    return train_run(*support)


@pytest.fixture(scope="session")
def report(report_of, run):
    return report_of(run)


@pytest.fixture(scope="session")
def several_run(train_run, support):
    texts, labels = support
    sets = [[x, "question"] if "?" in text else [x] for text, x in zip(texts, labels, strict=True)]
    return train_run(texts, sets)


@pytest.fixture
def visit(browser):
    """Open a report. The test fails if the page asks for anything, or logs an error."""
    context, faults = browser.new_context(offline=True), []
    # Plotly is slow to load on a busy machine.
    context.set_default_timeout(120_000)

    def open_page(report, width=1100):
        page, address = context.new_page(), report.path.as_uri()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("request", lambda request: request.url == address or faults.append(request.url))
        page.on("console", lambda note: note.type == "error" and faults.append(note.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(address)
        page.wait_for_selector("body.drawn")
        return page

    yield open_page
    context.close()
    assert not faults
