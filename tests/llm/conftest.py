import csv
from types import SimpleNamespace

import pytest

LABELLED = 60


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def serve(llm_server):
    return llm_server


@pytest.fixture(scope="session")
def tickets(examples):
    """The English examples, whose first rows keep their labels, and a model that knows all."""
    with (examples / "support_en.csv").open(encoding="utf-8", newline="") as file:
        texts, truth = map(list, zip(*list(csv.reader(file))[1:], strict=True))
    words = [set(text.split()) for text in texts]

    def row_of(body):
        """Masking changes a text, so it is known by its words."""
        own = set(body["messages"][-1]["content"].split())
        return min(range(len(texts)), key=lambda row: len(own ^ words[row]))

    return SimpleNamespace(
        texts=texts,
        truth=truth,
        labels=truth[:LABELLED] + [None] * (len(texts) - LABELLED),
        classes=sorted(set(truth)),
        row_of=row_of,
        knowing=lambda body: {"label": truth[row_of(body)]},
    )


@pytest.fixture
def write_rows(tmp_path):
    def write(header, *columns, name="rows.csv"):
        with (tmp_path / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *zip(*columns, strict=True)])
        return tmp_path / name

    return write


@pytest.fixture
def sheet(tickets, write_rows):
    return write_rows(["text", "label"], tickets.texts, tickets.labels)
