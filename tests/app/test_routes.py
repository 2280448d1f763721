import csv
import io
import runpy
import shlex
import socket
import sqlite3
import sys
import threading
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote

import pytest

import gallae
from gallae.app import models, projects, routes
from gallae.app.instance import open_address
from gallae.app.responses import for_page
from gallae.runtime.reporter import progress

pytestmark = pytest.mark.filterwarnings("ignore::gallae.GallaeWarning")


def read_csv(path):
    return list(csv.DictReader(io.StringIO(path.read_text("utf-8-sig"))))


def test_strangers_are_refused_on_every_route(visitor):
    client = visitor.client
    paths = client.app.openapi()["paths"]
    every = [(method, path) for path in paths for method in paths[path]]
    assert len(every) > 20
    for method, path in [("get", "/"), *every]:
        for headers, status in [
            ({"Authorization": ""}, 401),
            ({"Authorization": "Bearer sesam"}, 401),
            ({"Host": "other.example:1"}, 403),
            ({"Origin": "http://127.0.0.1:2"}, 403),
            ({"Origin": "null"}, 403),
        ]:
            assert client.request(method, path, headers=headers).status_code == status
    bare = {"Authorization": ""}
    page = client.get("/?token=sesame", headers=bare)
    assert page.headers["content-security-policy"].startswith("default-src 'self';")
    assert (page.status_code, page.headers["referrer-policy"]) == (200, "no-referrer")
    assert client.post("/api/example?token=sesame", headers=bare).status_code == 401
    assert client.get("/page.js", headers=bare).status_code == 200
    assert "token" not in client.get("/", headers=bare).text


def test_every_answer_has_a_type_that_the_scripts_know(visitor):
    paths = visitor.client.app.openapi()["paths"]
    answers = {path: x["responses"]["200"] for path in paths for x in paths[path].values()}
    untyped = [
        path for path, x in answers.items() if not x["content"]["application/json"]["schema"]
    ]
    assert untyped == ["/api/tasks/{name}/file"]
    tool = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "page_types.py"))
    assert tool["TYPES"].read_text("utf-8") == tool["declarations"](), "run tools/page_types.py"


def test_the_command_listens_on_loopback_only(cli, monkeypatch, tmp_path):
    def taken(address, **_):
        raise OSError(98, address)

    monkeypatch.setattr(socket, "create_server", taken)
    done = cli("app", "--port", 8123, "--no-browser", "--projects", tmp_path)
    assert (done.status, "Port 8123 on 127.0.0.1" in done.err) == (2, True)


def test_the_address_outlives_a_restart_unless_its_port_was_taken(tmp_path):
    def address():
        listener, token = open_address(tmp_path, None)
        return listener, (listener.getsockname()[1], token)

    listener, first = address()
    listener.close()
    listener, second = address()
    with listener:
        other, third = address()
        other.close()
    assert first == second and not set(first) & set(third)
    modes = [path.stat().st_mode & 0o077 for path in tmp_path.iterdir()]
    assert modes == ([] if sys.platform == "win32" else [0])


def test_too_much_is_refused_with_its_limit(visitor, monkeypatch):
    monkeypatch.setattr(projects, "UPLOAD_BYTES", 1_000_000)
    response = visitor.client.post("/api/drafts", content=b"x" * (1_000_001 + routes.BODY_BYTES))
    assert (response.status_code, "up to 1 MB" in response.text) == (413, True)
    response = visitor.client.post("/api/example", content=b"x" * 2_000_001)
    assert (response.status_code, "2,000,000 bytes" in response.text) == (413, True)
    assert "too long" in visitor.ask("/api/drafts/a/preview", {"roles": 1}, 422)["detail"]


def test_advice_about_flags_stays_off_the_page():
    assert for_page("a.csv has no column 'x'. Name one with --text.") == "a.csv has no column 'x'."
    assert for_page("Give --separator.") == "Give separator."


def test_a_project_is_renamed_copied_deleted_and_dropped_back(visitor, tickets):
    visitor.open("a.csv", tickets[:30], learning=False)
    visitor.label(1, "mine")
    visitor.ask("rename", {"name": "3월/4월"})
    assert (visitor.state["name"], visitor.labels[0]) == ("3월_4월", "mine")
    assert {x["name"] for x in visitor.ask("copy", {})["projects"]} == {"3월_4월", "3월_4월 (2)"}
    assert "already" in visitor.ask("rename", {"name": "3월_4월 (2)"}, 400)["detail"]
    assert [x["labelled"] for x in visitor.ask("delete", {})["projects"]] == [20]
    (deleted,) = (visitor.projects.folder / "deleted").iterdir()
    forgotten, visitor.project = visitor.other_tab(), None
    visitor.open("3월_4월.csv", tickets[:9], learning=False)
    assert "is not in" in forgotten.ask("state", status=400)["detail"]
    visitor.project = None
    visitor.project = visitor.send({deleted.name: deleted.read_bytes()})["result"]["known"]["id"]
    assert visitor.labels[0] == "mine"


def test_a_skipped_row_that_is_drawn_waits_a_turn(visitor, tickets, monkeypatch):
    visitor.open("a.csv", tickets[:30], learning=False)
    cards = [visitor.ask("card", {})["card"]]
    monkeypatch.setattr("random.sample", lambda pool, size: [cards[1]["id"]])
    for _ in range(3):
        asked = {"row": cards[-1]["id"], "choice": cards[-1]["choice"], "deal": "suggestion"}
        cards.append(visitor.ask("skip", asked)["card"])
    assert [card["choice"] for card in cards] == [*["suggestion"] * 3, "sample"]
    assert cards[1]["id"] == cards[3]["id"] != cards[2]["id"]


def test_no_name_takes_a_project_off_the_list(visitor, tickets):
    visitor.open("a.csv", tickets[:30], learning=False)
    for name in ("", ".", ". . ."):
        assert "more than dots" in visitor.ask("rename", {"name": name}, 400)["detail"]
    for given, name in {"3월\\문의": "3월_문의", "aux.3월": "dataaux.3월", ".끝.": "끝"}.items():
        assert [x["name"] for x in visitor.ask("rename", {"name": given})["projects"]] == [name]
        assert (visitor.projects.folder / f"{name}.gallaeproject").exists()


def test_many_rows_are_labelled_only_if_they_are_those_that_were_seen(visitor, tickets):
    visitor.open("a.csv", tickets, learning=False)
    wanted = {"query": "ORDER my"}
    found = visitor.ask("rows", wanted)
    texts = [row[1] for row in tickets if "order" in row[1].lower() and "my" in row[1].lower()]
    assert [row["text"] for row in found["rows"]] == texts
    body = {"filter": wanted, "digest": found["digest"], "new_class": "mine"}
    visitor.other_tab().label(found["rows"][0], "theirs")
    assert "other rows" in visitor.ask("labels/found", body, 409)["detail"]
    found = visitor.ask("rows", wanted)
    change = visitor.ask("labels/found", body | {"digest": found["digest"]})["change"]
    assert change["count"] == visitor.labels.count("mine") == len(texts) - found["labelled"] > 0


def test_random_rows_are_dealt_without_a_guess_and_recorded(visitor, tickets):
    visitor.open("a.csv", tickets)
    visitor.trained()
    visitor.ask("settings", {"paused": True})
    cards = [visitor.ask("card", {})["card"]]
    for _ in range(9):
        cards.append(visitor.label(cards[-1], "billing", deal="suggestion")["card"])
    assert [x["choice"] for x in cards[:9]] == ["suggestion", "suggestion", "sample"] * 3
    assert all(bool(x["guesses"] or x["parts"]) == (x["choice"] != "sample") for x in cards)
    visitor.label(cards[2]["id"], "account")
    record = gallae.read_documents(visitor.state["path"]).record
    assert [record.by("person")[x["id"] - 1].choice for x in cards[:9]] == [
        x["choice"] for x in cards[:9]
    ]
    (draw,) = record.draws
    assert draw.rows[:3] == [x["id"] - 1 for x in cards[2:9:3]]
    assert set(draw.pool) == set(range(0, 240, 3)) - {x["id"] - 1 for x in cards[:2]}


def test_labels_found_by_search_get_no_score_until_a_sample_is_labelled(visitor, english):
    visitor.open(
        "a.csv", [("message", "n"), *zip(english.texts, range(999), strict=False)], learning=False
    )
    for word, name in (
        ("charge", "billing"),
        ("password", "account"),
        ("deliver", "delivery"),
        ("refund", "returns"),
    ):
        wanted = {"query": word}
        digest = visitor.ask("rows", wanted)["digest"]
        visitor.ask("labels/found", {"filter": wanted, "digest": digest, "new_class": name})
    visitor.ask("settings", {"paused": False})
    model = visitor.trained()["model"]
    assert (model["estimate"], "random sample" in model["withheld"]) == (None, True)
    visitor.ask("settings", {"paused": True})
    card = visitor.ask("card", {"deal": "sample"})["card"]
    for done in range(model["rows_wanted"]):
        if done == 7:
            visitor.ask("settings", {"paused": False})
            assert "20 rows drawn at random, and has 7" in visitor.trained()["model"]["withheld"]
            visitor.ask("settings", {"paused": True})
        card = visitor.label(card, english.labels[card["id"] - 1], deal="sample")["card"]
    visitor.ask("settings", {"paused": False})
    estimate, names = visitor.trained()["model"]["estimate"], visitor.classes
    right = [
        x["guess"] == names[english.labels[x["id"] - 1]] for x in visitor.rows(show="unlabelled")
    ]
    assert estimate["basis"] == "sample"
    assert estimate["accuracy"] == pytest.approx(sum(right) / len(right), abs=0.2)


def test_labels_are_taken_while_training_is_stuck_and_it_can_be_stopped(
    visitor, tickets, monkeypatch
):
    entered = threading.Event()

    def endless(*_):
        entered.set()
        while not threading.Event().wait(0.01):
            progress("")

    monkeypatch.setattr(models, "train_project", endless)
    visitor.open("a.csv", tickets[:31])
    assert entered.wait(60)
    card, shown = visitor.ask("card", {})["card"], set()
    for _ in range(10):
        shown.add(card["id"])
        card = visitor.label(card, "billing", deal="suggestion")["card"]
    assert (len(shown), card, visitor.state["learning"]["busy"]) == (10, None, True)
    started = visitor.ask("exports/model", {})
    visitor.client.delete(f"/api/tasks/{started['task']}")
    assert visitor.finish(started)["result"] is None
    visitor.ask("settings", {"paused": True})
    assert visitor.projects.workspace(visitor.project).training.settled() is None


def test_checking_and_going_back_to_a_better_model(visitor, visit, tickets, tmp_path):
    visitor.open("a.csv", tickets)
    good, check = visitor.trained()["model"], visitor.ask("check")
    pair = check["pairs"][0]
    rows = visitor.rows(show="mistaken", label=pair["label"], guess=pair["guess"])
    assert [(x["label"], x["guess"]) for x in rows] == [(pair["label"], pair["guess"])] * pair[
        "count"
    ]
    for goal in (check["goals"][2], check["goals"][-1]):
        visitor.ask("settings", {"goal": goal["goal"]})
        assert len(visitor.rows(show="review")) == goal["review"]
    reviews = [goal["review"] for goal in check["goals"]]
    assert reviews == sorted(reviews) and reviews[0] < reviews[-1]

    wrong = max(visitor.rows(show="unlabelled"), key=lambda row: row["confidence"])
    visitor.label(
        wrong, next(x for x, number in visitor.classes.items() if number != wrong["guess"])
    )
    visitor.trained()
    (doubted,) = [row for row in visitor.rows(show="doubtful") if row["id"] == wrong["id"]]
    visitor.ask("confirm", doubted)
    assert wrong["id"] not in [row["id"] for row in visitor.rows(show="doubtful")]

    visitor.ask("settings", {"pinned": good["id"]})
    visitor.projects.close()
    again = visit(visitor.project)
    assert again.trained()["model"]["estimate"] == good["estimate"] is not None
    model = gallae.load(again.export("model", tmp_path))
    assert f"{model.validation['accuracy']:.1%}" in again.export("report", tmp_path).read_text(
        "utf-8"
    )


def test_a_damaged_stored_model_is_trained_afresh(visitor, visit, tickets, tmp_path):
    visitor.open("a.csv", tickets[:91])
    state = visitor.trained()
    visitor.ask("settings", {"pinned": state["model"]["id"]})
    visitor.projects.close()
    with closing(sqlite3.connect(state["path"])) as database, database:
        assert database.execute("UPDATE model_files SET content = substr(content, 1, 999)").rowcount
    again = visit(visitor.project)
    assert all(row["category"] for row in read_csv(again.export("filled", tmp_path, file=1)))


def test_a_second_process_exports_what_the_first_has_labelled(visitor, visit, tickets, tmp_path):
    visitor.open("a.csv", tickets[:91])
    visitor.trained()
    second = visit(visitor.project)
    second.trained()
    visitor.edit_class("billing", "rename", name="money")
    visitor.trained()
    assert "money" in gallae.load(second.export("model", tmp_path)).labels


def test_what_is_taken_away_and_the_commands_that_repeat_it(
    visitor, tickets, english, tmp_path, cli, monkeypatch
):
    visitor.open("-it's $(here).csv", tickets, learning=False)
    visitor.edit_class("billing", "rename", name="=1+1")
    visitor.open(
        "may.csv", [("received", "message"), *(("2026-05-02", x) for x in english.texts[240:300])]
    )
    state = visitor.ask("settings", {"paused": False})["state"]
    assert (state["rows"], state["files"][1]["time"]) == (300, "received")
    first, second = (read_csv(visitor.export("filled", tmp_path, file=file)) for file in (1, 2))
    typed = [x.replace("billing", "'=1+1") for n, x in enumerate(english.labels[:240]) if n % 3]
    assert [row["category"] for n, row in enumerate(first) if n % 3] == typed
    assert all(row["category"] for row in first + second)
    marked = [row for row in first + second if row["needs_review"].lower() == "true"]
    assert len(marked) == len(visitor.rows(show="review")) > 0
    started = visitor.ask("exports/trend", {"every": "month"})
    assert visitor.finish(started)["problem"] is None
    response = visitor.client.get(f"/api/tasks/{started['task']}/file")
    assert unquote(response.headers["content-disposition"]).endswith("''-it's $(here).trend.xlsx")
    assert "2026-05" in visitor.export("trend_page", tmp_path).read_text("utf-8")

    model = gallae.load(visitor.export("model", tmp_path))
    assert "'=1+1" in visitor.export("classes", tmp_path).read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    # PowerShell doubles a quote that is inside quotes.
    inner = "'\"'\"'" if sys.platform == "win32" else "''"
    lines = [line.replace("''", inner) for line in visitor.ask("commands")["commands"]]
    commands = [shlex.split(line)[1:] for line in lines]
    for words in commands:
        done = cli(*words)
        assert done.status == 0, done.err
    repeated = gallae.load(commands[0][-1])
    assert repeated.predict(english.texts[300:]) == model.predict(english.texts[300:])


def test_what_is_shared_is_masked_and_the_users_own_texts_are_whole(visitor, tickets, tmp_path):
    private = "call 010-4444-9999 or kim@example.com"
    visitor.open("a.csv", [tickets[0], *((a, f"{b} {private}", c) for a, b, c in tickets[1:121])])
    assert private in visitor.rows()[0]["text"]
    assert private in visitor.export("filled", tmp_path, file=1).read_text("utf-8")
    visitor.result("groups/find", {})
    visitor.ask("groups/adopt", {})
    for kind in ("report", "trend_page", "model", "classes"):
        content = visitor.export(kind, tmp_path).read_bytes()
        assert b"4444-9999" not in content and b"kim@example" not in content


def test_a_withdrawn_label_leaves_the_sheet_also_without_a_model(visitor, tmp_path):
    visitor.open("a.csv", [("text", "label"), ("one", "a"), ("two", "b"), ("three", "")])
    visitor.edit_class("b", "delete")
    visitor.label(3, "a")
    assert [row["label"] for row in read_csv(visitor.export("filled", tmp_path, file=1))] == [
        "a",
        "",
        "a",
    ]


def test_names_alone_give_guesses_that_all_need_review(visitor, tickets, tmp_path):
    visitor.open("a.csv", tickets, roles={"message": "text"})
    visitor.ask("classes/add", {"names": ["delivery", "account"]})
    assert visitor.trained()["model"]["estimate"] is None
    assert len(visitor.ask("card", {})["card"]["guesses"]) == 2
    assert len(visitor.rows(show="unfitting")) < 24 < len(visitor.rows(show="review")) == 240
    filled = read_csv(visitor.export("filled", tmp_path, file=1))
    assert {row["needs_review"].lower() for row in filled} == {"true"}
    assert [row["category"] for row in filled] == [row[2] for row in tickets[1:]]
    model = gallae.load(visitor.export("model", tmp_path))
    assert model.predict(["my parcel has not arrived"]) == ["delivery"]


def test_nested_classes_are_learnt_and_written_as_levels(visitor, tickets, tmp_path):
    visitor.open("a.csv", tickets, learning=False)
    for name in ("delivery", "returns"):
        visitor.edit_class(name, "nest", into="goods")
    visitor.ask("settings", {"paused": False})
    visitor.trained()
    tried = visitor.ask("try", {"text": "my parcel is late"})["answer"]
    assert tried["predicted"] == "goods > delivery"
    path = visitor.export("filled", tmp_path, file=1)
    found = {(row["category"], row["category_2"]) for row in read_csv(path)}
    assert {("goods", "delivery"), ("goods", "returns"), ("account", "")} <= found
    before, visitor.project = visitor.labels, None
    visitor.open(path.name, path.read_bytes(), learning=False)
    assert visitor.labels == before
