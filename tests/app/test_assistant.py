"""The language model in the workbench, against a mock on loopback."""

import csv
import itertools
import json
import threading
import time
from pathlib import Path

import pytest

import gallae

pytestmark = pytest.mark.filterwarnings("ignore::gallae.GallaeWarning")

KEY, PHONE, LABELLED = "sk-not-for-files-0123", "010-4444-9999", 50
MARKUP = '<img src="data:," onerror="alert()"'


@pytest.fixture(scope="module")
def truth(english):
    pairs = zip(english.texts[:200], english.labels, strict=False)
    return {f"{text} Call {PHONE}": label for text, label in pairs}


@pytest.fixture
def knowing(truth):
    """Answers as the truth has it. Masking changes a text, so it is known by its words."""

    def answer(body):
        own = set(body["messages"][-1]["content"].split())
        return {"label": truth[min(truth, key=lambda text: len(own ^ set(text.split())))]}

    return answer


def table(truth, labelled=LABELLED):
    rows = ((text, label * (n < labelled)) for n, (text, label) in enumerate(truth.items()))
    return [("message", "category"), *rows]


def set_up(visitor, mock, name="mock", rows=90, **more):
    return visitor.ask("/api/llm", {"url": mock.url, "name": name, "rows": rows} | more)


def answered(visitor):
    while (now := visitor.state["assistance"])["asking"]:
        time.sleep(0.05)
    return now


def answers_of(visitor):
    return {x["id"]: x["answered"] for x in visitor.rows(show="answered")}


def test_answers_are_a_models_and_are_measured_exported_and_undone(
    visitor, llm_server, truth, knowing, tmp_path, caplog
):
    unfitting = itertools.chain([False] * 60, [True] * 2, itertools.repeat(False))
    mock = llm_server(lambda body: {"label": None} if next(unfitting) else knowing(body))
    visitor.open("a.csv", table(truth))
    alone, labels = visitor.trained()["model"]["estimate"], visitor.labels
    seen = set_up(visitor, mock, key=KEY)
    plan = " ".join(visitor.ask("llm/plan/rows", seen)["sentences"])
    assert f"Up to 90 masked texts will go to mock at {mock.url}, with up to 50 labelled" in plan
    assert mock.bodies == []

    visitor.ask("llm/ask", seen)
    visitor.ask("llm/ask", seen)
    assert answered(visitor)["problems"] == []
    state, sent = visitor.trained(), len(mock.bodies)
    assert 62 < sent == len(set(mock.texts)) <= 90 and PHONE not in str(mock.bodies)
    assert {each["Authorization"] for each in mock.headers} == {f"Bearer {KEY}"}
    assert (visitor.labels, state["labelled"], state["model"]["labels"]) == (labels, 50, 50)
    assert visitor.ask("/api/home")["projects"][0]["labelled"] == 50
    assert (state["change"]["kind"], state["change"]["count"]) == ("answers", sent)
    now = state["assistance"]
    assert f"about {sent} rows" in now["words"][0]
    assert f"tokens: {12 * sent:,}" in now["words"][0]
    shown = [each["accuracy"] for each in now["accuracies"]]
    assert shown == [alone["accuracy"], 1, state["model"]["estimate"]["accuracy"]]
    names, blank = visitor.classes, visitor.rows(show="unlabelled")
    right = [x["guess"] == names[list(truth.values())[x["id"] - 1]] for x in blank]
    assert now["accuracies"][2]["low"] <= sum(right) / len(right) <= now["accuracies"][2]["high"]

    answers = answers_of(visitor)
    with visitor.export("filled", tmp_path, file=1).open(encoding="utf-8-sig") as file:
        filled = dict(enumerate(csv.DictReader(file), 1))
    assert {row for row, x in filled.items() if x["llm_label"]} == answers.keys()
    assert all(filled[row]["record_category"].startswith("model") for row in answers)
    assert all(names[filled[x["id"]]["category"]] == x["guess"] for x in blank)
    marked = {row for row, x in filled.items() if x["needs_review"].lower() == "true"}
    assert marked == {x["id"] for x in visitor.rows(show="review")}
    assert set() < {row for row, own in answers.items() if not own} <= marked
    saved, texts = gallae.load(visitor.export("model", tmp_path)), list(truth)[LABELLED:]
    again = gallae.train(Path(state["path"]), auto_accuracy=0.9)
    assert (again.predict(texts), again.info()["llm"]) == (
        saved.predict(texts),
        saved.info()["llm"],
    )
    assert len(mock.bodies) == sent

    written = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(KEY.encode() in each for each in [*written, caplog.text.encode()])
    assert mock.url.encode() not in Path(state["path"]).read_bytes()
    visitor.ask("llm/forget", {})
    assert answers_of(visitor) == {}
    visitor.undo()
    assert answers_of(visitor) == answers
    visitor.undo()
    state = visitor.trained()
    assert (state["model"]["estimate"], state["assistance"]["words"]) == (alone, [])
    assert visitor.ask("/api/llm/off", {}) == {"service": None}
    assert mock.model().key() == ""


@pytest.mark.parametrize("several", [False, True])
def test_levels_and_themes_are_asked_about_twice_and_leave_with_their_file(
    visitor, llm_server, truth, knowing, several, tmp_path
):
    def spelt(name):
        sides = ("money", "negative") if name in ("billing", "returns") else ("other", "positive")
        return [f"{name}:{sides[1]}", sides[0]] if several else f"{sides[0]} > {name}"

    mock = llm_server(lambda body: {"label": spelt(knowing(body)["label"])})
    rows = [{"text": text, "label": spelt(x) if x else None} for text, x in table(truth, 30)[1:131]]
    for name, part in (("a.jsonl", rows[:80]), ("b.jsonl", rows[80:])):
        visitor.open(name, "\n".join(map(json.dumps, part)).encode(), learning=False)
    seen = set_up(visitor, mock, rows=45)
    for _ in range(2):
        visitor.ask("llm/ask", seen)
        assert answered(visitor)["problems"] == []
    assert 45 < len(mock.bodies) == len(set(mock.texts))
    visitor.ask("files/2/remove", {})
    visitor.ask("settings", {"paused": False})
    assert f"tokens: {12 * len(mock.bodies):,}" in visitor.trained()["assistance"]["words"][0]
    filled = visitor.export("filled", tmp_path, file=1).read_text("utf-8").splitlines()
    given = {
        row: x["llm_label"] for row, x in enumerate(map(json.loads, filled), 1) if x["llm_label"]
    }
    assert given and given.keys() == answers_of(visitor).keys()
    for row, label in given.items():
        own = spelt(list(truth.values())[row - 1])
        assert set(label.split("|")) == set(own if several else [own])


def test_nothing_is_sent_but_to_the_model_that_is_set_up_and_was_shown(visitor, llm_server, truth):
    mock = llm_server(lambda body: {"label": None})
    visitor.open("a.csv", table(truth), learning=False)
    seen = {"service": {"url": mock.url, "name": "mock", "rows": 90}}
    for change in (lambda: None, lambda: set_up(visitor, mock, rows=900)):
        change()
        for path in ("llm/ask", "llm/names"):
            assert "nothing was sent" in visitor.ask(path, seen, 409)["detail"]
    wrong = seen["service"] | {"url": f"{mock.url}?key={KEY}"}
    assert KEY not in visitor.ask("/api/llm", wrong, 400)["detail"]
    assert "--" not in visitor.ask("/api/llm", seen["service"] | {"name": " "}, 422)["detail"]
    assert (visitor.state["assistance"]["service"]["rows"], mock.bodies) == (900, [])


def test_stopping_keeps_the_answers_and_the_work_that_went_on_meanwhile(
    visitor, llm_server, truth, knowing
):
    served, released = itertools.count(), threading.Event()
    mock = llm_server(lambda body: (next(served) < 45 or released.wait(60)) and knowing(body))
    visitor.open("a.csv", table(truth), learning=False)
    visitor.ask("llm/ask", set_up(visitor, mock))
    while "45 of up to 90, 540 tokens" not in (visitor.state["assistance"]["doing"] or ""):
        assert visitor.state["assistance"]["asking"]
        time.sleep(0.05)
    visitor.edit_class("billing", "merge", into="account")
    visitor.edit_class("delivery", "rename", name="parcels")
    visitor.label(200, "returns")
    labels = visitor.labels
    state = visitor.ask("llm/stop", {})["state"]
    released.set()
    assert (state["assistance"]["asking"], state["change"]["kind"]) == (False, "answers")
    names, answers = visitor.classes, answers_of(visitor)
    names |= {"billing": names["account"], "delivery": names["parcels"]}
    assert answers and answers == {x: [names[list(truth.values())[x - 1]]] for x in answers}
    assert visitor.labels == labels

    dead = llm_server(lambda body: (401, {}, {}))
    seen = set_up(visitor, dead, "another")
    assert "replace those of mock" in visitor.ask("llm/plan/rows", seen)["sentences"][-1]
    visitor.ask("llm/ask", seen)
    assert "wants a valid key" in answered(visitor)["problems"][-1]
    assert answers_of(visitor) == answers
    visitor.ask("settings", {"coding": "themes"})
    assert answers_of(visitor) == {}


@pytest.mark.browser
def test_from_no_labels_to_named_groups_and_answers_in_a_browser(
    browser, tabs, server, llm_server, truth, knowing
):
    from playwright.sync_api import expect

    serial = iter("abcdefghijklmnopqrstuvwxyz")
    naming = lambda: {"name": f"Theme {next(serial)}", "description": f"About {MARKUP}"}  # noqa: E731
    mock = llm_server(lambda x: naming() if "name groups" in str(x) else knowing(x))
    visitor = server.visitor()
    visitor.open("a.csv", [("message", "n"), *zip(truth, itertools.count())], learning=False)
    page = tabs(browser, f"{visitor.project}/classes")
    page.click("text=Find groups in the texts")
    page.locator(".group [type=text]").first.fill("My own")
    page.click("#settings")
    page.fill("#llm-url", "localhost")
    page.fill("#llm-name", "mock")
    page.fill("#llm-rows", "60")
    page.keyboard.press("Enter")
    expect(page.locator("dialog [role=alert]")).to_contain_text("must look like")
    page.fill("#llm-url", mock.url)
    page.keyboard.press("Enter")

    page.click("text=Ask the language model for names")
    expect(page.locator("dialog")).to_contain_text(f"will go to mock at {mock.url}")
    page.keyboard.press("Enter")
    page.click("text=Ask the language model for names")
    expect(page.locator("dialog .primary")).to_be_visible()
    assert mock.bodies == []
    page.dblclick("dialog .primary")
    expect(page.locator(".proposal").first).to_contain_text(MARKUP)
    groups = visitor.ask("groups")["groups"]
    assert not any(x["name"].startswith("Theme") for x in groups) and not page.has("img")
    assert len(mock.bodies) == len(groups) and PHONE not in str(mock.bodies)
    page.click("text=Use the proposed names")
    expect(page.locator(".group [type=text]").last).to_have_value(groups[-1]["proposal"][0])
    page.click("text=Add the ticked groups as classes")
    page.at("classes")
    mine, *others = visitor.state["classes"]
    assert [mine["name"], *(x["description"] for x in others)] == [
        "My own",
        *[f"About {MARKUP}"] * len(others),
    ]

    page.click("#undo")
    expect(page.locator(".classes li")).to_have_count(0)
    page.fill("#class-name", ", ".join(sorted(set(truth.values()))))
    page.click("text=Start labelling")
    page.click("text=Ask about up to 60 rows")
    page.click("dialog .primary")
    expect(page.locator("#assistance progress")).to_be_visible()
    page.reload()
    expect(page.locator("#undo")).to_have_attribute(
        "title", "Stored the language model's answers for 60 rows"
    )
    page.click("text=Resume")
    expect(page.locator("#assistance")).to_contain_text("was asked about 60 rows")
    expect(page.locator("#labelled")).to_have_text("0")
    assert visitor.trained()["model"]["estimate"] is None and not page.has(".contenders")
    page.go("check")
    page.click("text=See its answers")
    expect(page.locator("#found")).to_have_text("60 rows")
    expect(page.locator(".rows .own")).to_have_count(0)
