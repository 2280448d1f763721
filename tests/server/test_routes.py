import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest

import gallae
from gallae.model.storage import read_model_archive
from gallae.server import answering, schema
from gallae.server.access import RequestLimits

ODD = ["", "qzxv wkpj", "🙂 refund \ud800 please\x00", "환불 요청", "<b>card</b>"]
SECRET = "hunter2"

pytestmark = pytest.mark.filterwarnings("ignore:The model also learnt from the columns")


def post(client, path, texts):
    return client.post(path, content=json.dumps({"texts": texts}))


def as_rows(predictions):
    return [
        {"predicted": label, "confidence": pytest.approx(chance, abs=1e-6), "needs_review": review}
        for label, chance, review in predictions
    ]


@pytest.mark.parametrize("name", ["plain", "threshold", "several"])
def test_answers_are_the_librarys(serving, model_files, tickets, name):
    model, client = gallae.load(model_files[name]), serving(name)
    unsure = [" ".join(text.split()[:3]) for text in tickets.texts]
    for texts in (ODD, unsure, []):
        assert post(client, "/predict", texts).json() == {
            "model": read_model_archive(model_files[name]).fingerprint,
            "predictions": as_rows(model.classify(texts)),
        }
    if name == "threshold":
        assert any(p.label is True and p.confidence < 0.5 for p in model.classify(unsure))
    texts = [*ODD, "Why was my card charged twice?"]
    for text, row in zip(texts, post(client, "/explain", texts).json()["predictions"], strict=True):
        found = row.pop("explanation")
        assert [row] == as_rows(model.classify([text]))
        if model.multilabel:
            assert found == [asdict(model.explain(text, x)) for x in row["predicted"] or [None]]
        else:
            assert found == asdict(model.explain(text))


def test_levels_columns_and_rules_work_through_the_server(serving, model_files):
    model, client = gallae.load(model_files["sheet"]), serving("sheet")
    texts, columns = ["hello", "hello", "call my lawyer"], {"desk": ["goods", "money", None]}
    answer = client.post("/explain", json={"texts": texts, "columns": columns}).json()
    goods, money, ruled = rows = answer["predictions"]
    assert [row["predicted"] for row in rows] == model.predict(texts, columns=columns)
    assert (goods["predicted_area"], money["predicted_area"]) == ("goods", "money")
    assert "desk=goods" in [part["text"] for part in goods["explanation"]["parts"]]
    assert (ruled["predicted"], ruled["rule"]) == ("money > billing", "lawyer")
    assert "missing_columns" not in answer
    without = post(client, "/predict", texts).json()
    assert without["missing_columns"] == ["desk"]
    chances = [row["confidence"] for row in without["predictions"]]
    assert chances == [each.confidence for each in model.classify(texts)]


@pytest.mark.parametrize("name", ["plain", "several", "sheet"])
@pytest.mark.parametrize("top_k", [2, 10**9])
def test_top_k_adds_what_the_command_adds(serving, cli, model_files, name, top_k):
    text = "Why was my card charged twice?"
    done = cli("predict", model_files[name], "--say", text, "--top-k", top_k, "--json")
    answer = serving(name).post("/predict", json={"texts": [text], "top_k": top_k}).json()
    (row,) = answer["predictions"]
    assert "probability_2" in row
    assert {"text": text} | row == json.loads(done.out)


def ask_together(answerer, bodies):
    async def ask():
        requests = [
            schema.read_request(json.dumps(body).encode(), False, RequestLimits(), 9)
            for body in bodies
        ]
        return await asyncio.gather(*map(answerer.answer, requests), return_exceptions=True)

    return [json.loads(x) if isinstance(x, bytes) else x for x in asyncio.run(ask())]


@pytest.mark.parametrize("name", ["plain", "sheet"])
def test_batched_requests_get_their_own_answers_and_failures(serving, tickets, monkeypatch, name):
    calls, real = [], answering.answer_columns

    def failing(model, texts, **options):
        calls.append(texts)
        if "fail" in texts:
            raise RuntimeError
        return real(model, texts, **options)

    bodies = [{"texts": tickets.texts[n : n + n % 4]} for n in range(20)]
    for body in bodies[:7]:
        body["columns"] = {"desk": ["money"] * len(body["texts"])}
    for body in bodies[15:]:
        body["top_k"] = 2
    client = serving(name)
    alone = [client.post("/predict", json=body).json() for body in bodies]
    for row in (row for answer in alone for row in answer["predictions"]):
        row.update({k: pytest.approx(x, abs=1e-6) for k, x in row.items() if type(x) is float})
    monkeypatch.setattr(answering, "answer_columns", failing)
    assert ask_together(serving(name).answerer, bodies) == alone
    assert len(calls) == 3
    failed, *others = ask_together(serving(name).answerer, [{"texts": ["fail"]}, *bodies])
    assert isinstance(failed, RuntimeError)
    assert others == alone


@pytest.mark.parametrize("name", ["plain", "sheet"])
def test_small_requests_are_answered_while_large_ones_run(serving, monkeypatch, name):
    began, go_on, real = threading.Event(), threading.Event(), answering.answer_columns

    def held(model, texts, **options):
        if len(texts) > 1:
            began.set()
            assert go_on.wait(60)
        return real(model, texts, **options)

    client = serving(name)
    monkeypatch.setattr(answering, "answer_columns", held)
    with ThreadPoolExecutor(8) as pool:
        large = [
            pool.submit(post, client, "/predict", ["I want a refund"] * 1000) for _ in range(8)
        ]
        assert began.wait(60)
        small = [
            post(client, "/predict", ["refund"]),
            post(client, "/predict", ["refund " * 1000]),
            post(client, "/explain", ["refund"]),
        ]
        waiting = [not each.done() for each in large]
        go_on.set()
    assert {each.status_code for each in small} == {200}
    assert all(waiting)
    assert {each.result().status_code for each in large} == {200}


def test_bad_requests_are_refused_without_an_echo(serving, monkeypatch):
    monkeypatch.setattr(schema, "MOST_RANKED", 5)
    client = serving(body_bytes=5000, batch_texts=3, text_characters=20)
    for path, body, status, words in [
        ("/predict", SECRET, 400, "not JSON"),
        ("/predict", b'{"texts": ["\xff"]}', 400, "UTF-8"),
        ("/predict", "[" * 4000, 400, "not JSON"),
        ("/predict", [SECRET], 422, '"texts"'),
        ("/predict", {"texts": [], SECRET: 1}, 422, "no other"),
        ("/predict", {"texts": [""], "columns": {SECRET: []}}, 422, "for each text"),
        ("/predict", {"texts": [""], "columns": {"a": [[SECRET]]}}, 422, "for each text"),
        ("/predict", {"texts": [""], "columns": {"a": [float("inf")]}}, 422, "finite"),
        ("/predict", {"texts": SECRET}, 422, "not a list"),
        ("/predict", {"texts": ["", {SECRET: 1}]}, 422, "texts[1]"),
        ("/predict", {"texts": [SECRET] * 4}, 413, "limit is 3"),
        ("/predict", {"texts": ["", SECRET * 3]}, 413, "texts[1] has 21"),
        ("/predict", {"texts": [SECRET * 1000]}, 413, "5,000 bytes"),
        ("/predict", {"texts": [""], "top_k": SECRET}, 422, "whole number"),
        ("/predict", {"texts": [""], "top_k": True}, 422, "whole number"),
        ("/predict", {"texts": [""], "top_k": 0}, 422, "whole number"),
        ("/predict", {"texts": [""] * 3, "top_k": 2}, 413, "rank 6 labels"),
        ("/health", {}, 405, "Method Not Allowed"),
        (f"/{SECRET}", {}, 404, "Not Found"),
        ("/explain", {"texts": [SECRET] * 3}, 413, "21 characters together"),
    ]:
        content = body if isinstance(body, str | bytes) else json.dumps(body)
        response = client.post(path, content=content)
        assert response.status_code == status
        assert words in response.json()["detail"]
        assert SECRET not in response.text
        assert response.headers["x-content-type-options"] == "nosniff"
    assert post(client, "/predict", ["🙂" * 20] * 3).status_code == 200


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_body_is_read_as_windows_tools_save_it(serving, encoding):
    client, body = serving(), '{"texts": ["환불\trefund"]}\r\n'
    answer = client.post("/predict", content=body.encode(encoding))
    assert answer.json() == post(client, "/predict", ["환불\trefund"]).json()


def test_a_fault_is_logged_without_the_text(serving, monkeypatch, caplog):
    def fail(model, texts, **_):
        raise KeyError(texts[0])

    client = serving()
    monkeypatch.setattr(answering, "answer_columns", fail)
    response = post(client, "/predict", [SECRET])
    assert response.status_code == 500
    assert "KeyError while answering /predict" in caplog.text
    assert SECRET not in caplog.text + response.text


def test_the_server_describes_its_model_and_itself(serving, tickets):
    client = serving(batch_texts=7)
    about = client.get("/model").json()
    assert about["labels"] == sorted(set(tickets.labels))
    assert about["limits"]["batch_texts"] == 7
    assert client.get("/health").json() == {"status": "ok", "model": about["model"]}
    paths = client.get("/openapi.json").json()["paths"]
    assert paths.keys() == {"/predict", "/explain", "/health", "/model", "/metrics"}
    assert "Prediction" in client.get("/openapi.json").json()["components"]["schemas"]
    body = paths["/predict"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert body["properties"]["texts"]["maxItems"] == 7
    assert body["properties"].keys() == {"texts", "columns", "top_k"}
