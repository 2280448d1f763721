import asyncio
import json
import socket
from dataclasses import asdict

import pytest

import gallae
from gallae.model.storage import read_model_archive
from gallae.server import answering, transport
from gallae.server.answering import ServerMetrics, WatchedModel

ODD = ["", "qzxv wkpj", "🙂 refund \ud800 please\x00", "환불 요청", "<b>card</b>"]
SECRET = "hunter2"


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
    assert post(client, "/predict", texts).json()["missing_columns"] == ["desk"]


def test_batched_requests_get_their_own_answers_and_failures(model_files, tickets, monkeypatch):
    calls, real = [], answering.answer_columns

    def failing(model, texts, **options):
        calls.append(texts)
        if "fail" in texts:
            raise RuntimeError
        return real(model, texts, **options)

    async def ask(requests):
        answerer = answering.Answerer(watched)
        asked = (answerer.answer(texts, False) for texts in requests)
        return await asyncio.gather(*asked, return_exceptions=True)

    monkeypatch.setattr(answering, "answer_columns", failing)
    watched = WatchedModel(model_files["plain"], ServerMetrics())
    requests = [tickets.texts[n : n + n % 4] for n in range(20)]
    expected = [as_rows(watched.current.model.classify(texts)) for texts in requests]
    assert [answer.predictions for answer in asyncio.run(ask(requests))] == expected
    assert len(calls) == 1
    failed, *others = asyncio.run(ask([["fail"], *requests]))
    assert isinstance(failed, RuntimeError)
    assert [answer.predictions for answer in others] == expected


def test_bad_requests_are_refused_without_an_echo(serving):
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
        ("/explain", {"texts": [SECRET] * 3}, 413, "21 characters together"),
    ]:
        content = body if isinstance(body, str | bytes) else json.dumps(body)
        response = client.post(path, content=content)
        assert response.status_code == status
        assert words in response.json()["detail"]
        assert SECRET not in response.text
    assert post(client, "/predict", ["🙂" * 20] * 3).status_code == 200


@pytest.mark.parametrize(
    ("rest", "limits", "status"),
    [
        (b"Content-Length: 101\r\n\r\n", {}, b"413"),
        (b"Transfer-Encoding: chunked\r\n\r\n" + (b"40\r\n" + b" " * 64 + b"\r\n") * 2, {}, b"413"),
        (b"Content-Length: 50\r\n\r\n{", {"body_seconds": 0.05}, b"408"),
    ],
    ids=["declared", "streamed", "stalled"],
)
def test_an_unfinished_body_is_refused_without_waiting_for_its_end(serving, rest, limits, status):
    port = serving(body_bytes=100, **limits).base_url.port
    with socket.create_connection(("127.0.0.1", port), 20) as connection:
        connection.sendall(b"POST /predict HTTP/1.1\r\nHost: localhost\r\n" + rest)
        assert connection.recv(100).split()[1] == status


@pytest.mark.parametrize(
    "sent",
    [b"", b"GET /health HT", b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n|GET /he"],
    ids=["nothing", "half a header", "half a second request"],
)
def test_a_connection_without_a_request_is_closed(serving, monkeypatch, sent):
    monkeypatch.setattr(transport, "HEADER_SECONDS", 0.2)
    *whole, unfinished = sent.split(b"|")
    with socket.create_connection(("127.0.0.1", serving().base_url.port), 20) as connection:
        for request in whole:
            connection.sendall(request)
            while not connection.recv(1000).endswith(b"}"):
                pass
        connection.sendall(unfinished)
        assert connection.recv(100) == b""


def test_a_fault_is_logged_without_the_text(serving, monkeypatch, caplog):
    def fail(model, texts, **_):
        raise KeyError(texts[0])

    client = serving()
    monkeypatch.setattr(answering, "answer_columns", fail)
    response = post(client, "/predict", [SECRET])
    assert response.status_code == 500
    assert "KeyError while answering /predict" in caplog.text
    assert SECRET not in caplog.text + response.text


def test_metrics_count_under_a_fixed_set_of_labels(serving):
    client = serving()
    post(client, "/predict", ["my card was charged twice", ""])
    for number in range(3):
        assert client.get(f"/{SECRET}{number}").status_code == 404
    lines = client.get("/metrics").text.splitlines()
    assert {
        'gallae_requests_total{route="/predict",status="200"} 1.0',
        'gallae_requests_total{route="other",status="404"} 3.0',
        'gallae_request_seconds_count{route="/predict"} 1.0',
        f'gallae_model_info{{fingerprint="{client.watched.current.fingerprint}"}} 1.0',
        "gallae_texts_total 2.0",
        "gallae_texts_for_review_total 1.0",
    } <= set(lines)
    assert SECRET not in "".join(lines)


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
