import csv
import io
import json
import shlex
import socket
import threading
from urllib.parse import unquote

import pytest

import gallae
from gallae.app import learning, shelf
from gallae.runtime.reporter import progress

pytestmark = pytest.mark.filterwarnings("ignore::gallae.GallaeWarning")


def as_csv(*rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue().encode()


def read_csv(path):
    return list(csv.DictReader(io.StringIO(path.read_text("utf-8-sig"))))


@pytest.fixture(scope="module")
def sheet(english):
    """Every third row is blank."""
    pairs = enumerate(zip(english.texts[:240], english.labels, strict=False))
    rows = [(f"2026-0{n % 4 + 1}-15", text, x if n % 3 else "") for n, (text, x) in pairs]
    return as_csv(("received", "message", "category"), *rows)


def test_strangers_are_refused_on_every_route(visitor):
    client = visitor.client
    paths = client.app.openapi()["paths"]
    routes = [(method, path) for path in paths for method in paths[path]]
    assert len(routes) > 20
    for method, path in [("get", "/"), *routes]:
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


def test_the_command_listens_on_loopback_only(cli, monkeypatch, tmp_path):
    def taken(address, **_):
        raise OSError(98, address)

    monkeypatch.setattr(socket, "create_server", taken)
    done = cli("app", "--port", 8123, "--no-browser", "--projects", tmp_path)
    assert (done.status, "Port 8123 on 127.0.0.1" in done.err) == (2, True)


def test_too_much_is_refused_with_its_limit(visitor, monkeypatch):
    monkeypatch.setattr(shelf, "UPLOAD_BYTES", 1_000_000)
    response = visitor.client.post("/api/drafts?name=a.csv", content=b"x" * 1_000_001)
    assert (response.status_code, "up to 1 MB" in response.text) == (413, True)
    response = visitor.client.post("/api/example", content=b"x" * 2_000_001)
    assert (response.status_code, "2,000,000 bytes" in response.text) == (413, True)
    assert "too long" in visitor.ask("/api/drafts/a/preview", {"text": 1}, 422)["detail"]


def test_a_bad_file_gets_the_readers_message_and_a_way_forward(visitor):
    seen = visitor.preview(visitor.upload("broken.xlsx", b"PK\x03\x04 and no more"))
    assert seen["problem"].startswith("broken.xlsx can't be read as a workbook")
    assert seen["names"] == []
    rows = [(f"first long text {n}", f"other long text {n}") for n in range(30)]
    draft = visitor.upload("two.csv", as_csv(("alpha", "beta"), *rows))
    visitor.client.headers["Accept-Language"] = "ko"
    seen = visitor.preview(draft)
    assert "alpha, beta" in seen["problem"] and "니다" in seen["problem"]
    assert (seen["names"], seen["first"][0]) == (["alpha", "beta"], list(rows[0]))
    assert visitor.ask("/api/projects")["projects"] == []
    assert visitor.accept(draft, text=["beta"])["rows"] == 30


def test_the_bundled_example_opens_with_its_levels_and_dates(visitor, examples):
    draft = visitor.ask("/api/example", {})["draft"]
    assert visitor.shelf.draft(draft).content == (examples / "tickets_ko.xlsx").read_bytes()
    seen = visitor.preview(draft)
    columns = seen["columns"]
    assert seen["rows"] == 420, "its total is no text"
    assert (columns["label"], columns["time"]) == (["대분류", "소분류"], "접수일")


def test_a_channel_is_not_taken_for_labels_and_columns_can_change_later(visitor):
    rows = [(f"2026.03.{n + 1:02}", ("앱", "전화")[n % 2], f"문의 내용 {n}번") for n in range(24)]
    state = visitor.open("문의.csv", as_csv(("접수일", "채널", "내용"), *rows))
    columns = state["files"][0]["columns"]
    assert (columns["text"], columns["label"], columns["time"]) == (["내용"], [], "접수일")
    visitor.ask("classes/add", {"classes": [{"name": "내 것", "rows": [1]}]})

    def relabel(label):
        state = visitor.accept(visitor.ask("files/1/draft", {})["draft"], label=label)
        return {each["label"]: each["total"] for each in state["classes"]}

    assert relabel(["채널"]) == {"내 것": 1, "앱": 11, "전화": 12}
    assert relabel([]) == {"내 것": 1}


def test_many_rows_are_labelled_only_if_they_are_those_that_were_seen(visitor, sheet, english):
    visitor.open("a.csv", sheet)
    wanted = {"query": "ORDER my", "show": "unlabelled"}
    found = visitor.rows(**wanted)
    blank = [text for text in english.texts[:240:3] if "order" in text.lower()]
    assert [row["text"] for row in found] == [text for text in blank if "my" in text.lower()] != []
    body = {"filter": wanted, "class": visitor.classes["account"]}
    assert "other rows" in visitor.ask("labels/found", body | {"count": 999}, 400)["detail"]
    state = visitor.ask("labels/found", body | {"count": len(found)})["state"]
    assert (state["labelled"], visitor.rows(**wanted)) == (160 + len(found), [])


def test_labels_are_taken_while_training_is_stuck_and_it_can_be_stopped(
    visitor, sheet, monkeypatch
):
    entered = threading.Event()

    def endless(*_):
        entered.set()
        while not threading.Event().wait(0.01):
            progress("")

    monkeypatch.setattr(learning.Lesson, "train", endless)
    visitor.open("a.csv", b"\n".join(sheet.split(b"\n")[:31]))
    assert entered.wait(60)
    card, shown = visitor.ask("card")["card"], set()
    for _ in range(10):
        shown.add(card["id"])
        body = {"rows": [card["id"]], "class": visitor.classes["billing"], "next": True}
        card = visitor.ask("labels", body)["card"]
    assert (len(shown), card, visitor.state["learning"]["busy"]) == (10, None, True)
    started = visitor.ask("exports/model", {})
    visitor.client.delete(f"/api/tasks/{started['task']}")
    assert visitor.finish(started)["result"] is None
    visitor.ask("settings", {"paused": True})
    assert visitor.shelf.workspace(visitor.project).training.settled() is None


def test_checking_and_going_back_to_a_better_model(visitor, visit, sheet, tmp_path):
    visitor.open("a.csv", sheet)
    good, findings = visitor.trained()["model"], visitor.ask("findings")
    pair = findings["pairs"][0]
    rows = visitor.rows(show="mistaken", **{"class": pair["class"], "guess": pair["guess"]})
    assert [(x["class"], x["guess"]) for x in rows] == [(pair["class"], pair["guess"])] * pair[
        "count"
    ]
    for goal in (findings["goals"][2], findings["goals"][-1]):
        visitor.ask("settings", {"goal": goal["goal"]})
        assert len(visitor.rows(show="review")) == goal["review"]
    assert findings["goals"][2]["review"] < findings["goals"][-1]["review"]

    wrong = max(visitor.rows(show="unlabelled"), key=lambda row: row["confidence"])
    other = next(number for number in visitor.classes.values() if number != wrong["guess"])
    visitor.ask("labels", {"rows": [wrong["id"]], "class": other})
    visitor.trained()
    assert wrong["id"] in [row["id"] for row in visitor.rows(show="doubtful")]
    confirmed = {"rows": [wrong["id"]], "class": other, "source": "confirmed"}
    visitor.ask("labels", confirmed)
    assert wrong["id"] not in [row["id"] for row in visitor.rows(show="doubtful")]

    visitor.ask("settings", {"pinned": good["id"]})
    visitor.shelf.close()
    again = visit()
    again.project = visitor.project
    assert again.trained()["model"]["id"] == good["id"]
    model = gallae.load(again.export("model", tmp_path))
    assert model.validation["accuracy"] == good["accuracy"]
    assert f"{good['accuracy']:.1%}" in again.export("report", tmp_path).read_text("utf-8")


def test_what_is_taken_away_and_the_commands_that_repeat_it(
    visitor, sheet, english, tmp_path, cli, monkeypatch
):
    visitor.open("-it's $(here).csv", sheet)
    visitor.ask(f"classes/{visitor.classes['billing']}/rename", {"name": "=1+1"})
    month = [("2026-05-02", text) for text in english.texts[240:300]]
    state = visitor.open("may.csv", as_csv(("received", "message"), *month))
    assert (state["rows"], state["files"][1]["columns"]["time"]) == (300, "received")
    first, second = (visitor.export("filled", tmp_path, file=file) for file in (1, 2))
    filled = read_csv(first)
    typed = [x.replace("billing", "'=1+1") for n, x in enumerate(english.labels[:240]) if n % 3]
    assert [row["category"] for n, row in enumerate(filled) if n % 3] == typed
    assert all(row["category"] for row in filled + read_csv(second))
    marked = [row for row in filled + read_csv(second) if row["needs_review"].lower() == "true"]
    assert len(marked) == len(visitor.rows(show="review")) > 0
    started = visitor.ask("exports/trend", {"every": "month"})
    assert visitor.finish(started)["problem"] is None
    response = visitor.client.get(f"/api/tasks/{started['task']}/file")
    assert unquote(response.headers["content-disposition"]).endswith("''-it's $(here).trend.xlsx")
    assert "2026-05" in visitor.export("trend_page", tmp_path).read_text("utf-8")

    model = gallae.load(visitor.export("model", tmp_path))
    visitor.export("classes", tmp_path)
    monkeypatch.chdir(tmp_path)
    commands = [shlex.split(line)[1:] for line in visitor.ask("commands")["commands"]]
    for words in commands:
        done = cli(*words)
        assert done.status == 0, done.err
    repeated = gallae.load(commands[0][commands[0].index("-o") + 1])
    assert repeated.predict(english.texts[300:]) == model.predict(english.texts[300:])


def test_a_withdrawn_label_leaves_the_sheet_also_without_a_model(visitor, tmp_path):
    visitor.open("a.csv", as_csv(("text", "label"), ("one", "a"), ("two", "b"), ("three", "")))
    visitor.ask(f"classes/{visitor.classes['b']}/delete", {})
    visitor.ask("labels", {"rows": [3], "class": visitor.classes["a"]})
    filled = read_csv(visitor.export("filled", tmp_path, file=1))
    assert [row["label"] for row in filled] == ["a", "", "a"]


def test_names_alone_give_guesses_that_all_need_review(visitor, sheet, tmp_path):
    visitor.open("a.csv", sheet, label=[])
    visitor.ask("classes/add", {"classes": [{"name": "delivery"}, {"name": "account"}]})
    assert visitor.trained()["model"]["accuracy"] is None
    assert len(visitor.ask("card")["card"]["guesses"]) == 2
    filled = read_csv(visitor.export("filled", tmp_path, file=1))
    assert {row["needs_review"].lower() for row in filled} == {"true"}
    model = gallae.load(visitor.export("model", tmp_path))
    assert model.predict(["my parcel has not arrived"]) == ["delivery"]


def test_nested_classes_are_learnt_and_written_as_levels(visitor, sheet, tmp_path):
    visitor.open("a.csv", sheet)
    (parent,) = visitor.ask("classes/add", {"classes": [{"name": "goods"}]})["added"]
    for name in ("delivery", "returns"):
        visitor.ask(f"classes/{visitor.classes[name]}/nest", {"target": parent})
    visitor.trained()
    assert visitor.ask("try", {"text": "my parcel is late"})["predicted"] == "goods > delivery"
    path = visitor.export("filled", tmp_path, file=1)
    found = {(row["category"], row["category_2"]) for row in read_csv(path)}
    assert {("goods", "delivery"), ("goods", "returns"), ("account", "")} <= found
    before, visitor.project = visitor.state, None
    after = visitor.open(path.name, path.read_bytes())
    totals = [{x["label"]: x["total"] for x in state["classes"]} for state in (before, after)]
    assert totals[0] == totals[1]


def test_several_labels_a_row_get_a_way_forward(visitor, english):
    pairs = list(zip(english.texts[:60], english.labels, strict=False))
    lists = "\n".join(json.dumps({"text": text, "labels": [x, "shop"]}) for text, x in pairs)
    draft = visitor.upload("a.jsonl", lists.encode())
    seen = visitor.preview(draft)
    assert "Not used" in seen["problem"] and seen["columns"]["label"] == ["labels"]
    assert visitor.preview(draft, **seen["columns"] | {"label": []})["rows"] == 60
    joined = [(text, x + "|account" * (n % 2)) for n, (text, x) in enumerate(pairs)]
    seen = visitor.preview(visitor.upload("a.csv", as_csv(("text", "label"), *joined)))
    assert ['--label-separator "|"' in each for each in seen["cautions"]] == [True]


def test_rows_that_the_project_has_are_noticed(visitor, sheet, english):
    visitor.open("a.csv", sheet)
    for texts, expected in ((english.texts, ["240 of"]), (english.texts[230:], [])):
        seen = visitor.preview(visitor.upload("b.csv", as_csv(["message"], *zip(texts))))
        assert [each[:6] for each in seen["cautions"]] == expected
    assert visitor.preview(visitor.ask("files/1/draft", {})["draft"])["cautions"] == []
