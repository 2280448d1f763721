import shutil
from collections import Counter

import pytest
from prometheus_client.parser import text_string_to_metric_families

import gallae
from gallae.server import metrics


def scrape(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(x.name, *x.labels.values()): x.value for family in families for x in family.samples}


def label_counts(client):
    return {key[1]: n for key, n in scrape(client).items() if key[0] == "gallae_predictions_total"}


def test_requests_are_counted_under_a_fixed_set_of_routes(serving):
    client = serving()
    client.post("/predict", json={"texts": ["my card was charged twice"]})
    for number in range(3):
        assert client.get(f"/hunter{number}").status_code == 404
    found = scrape(client)
    assert found["gallae_requests_total", "/predict", "200"] == 1
    assert found["gallae_requests_total", "other", "404"] == 3
    assert found["gallae_request_seconds_count", "/predict"] == 1
    assert 0 < found["gallae_request_seconds_sum", "/predict"] < 60
    assert found["gallae_model_info", client.answerer.current.fingerprint] == 1
    assert "hunter" not in str(found)


@pytest.mark.parametrize("name", ["plain", "threshold", "several"])
def test_the_metrics_add_up_the_librarys_answers(serving, model_files, tickets, name):
    strange = ["", "qzxv wkpj", "환불 요청"]
    texts = [*tickets.texts[::10], "my order", "the account card", *strange]
    client, model = serving(name), gallae.load(model_files[name])
    client.post("/predict", json={"texts": texts[1:]})
    client.post("/explain", json={"texts": texts[:1]})
    labels, confidences, reviews = zip(*model.classify(texts), strict=True)
    given = Counter(x for own in labels for x in (own if model.multilabel else [own]))
    assert label_counts(client) == {str(label): given[label] for label in model.labels}
    found = scrape(client)
    assert found["gallae_texts_total",] == found["gallae_confidence_count",] == len(texts)
    assert found["gallae_texts_for_review_total",] == sum(reviews)
    assert found["gallae_texts_unfamiliar_total",] == len(strange)
    assert found["gallae_confidence_sum",] == pytest.approx(sum(confidences))
    buckets = {key[1]: n for key, n in found.items() if key[0] == "gallae_confidence_bucket"}
    assert len(buckets) == 12
    assert buckets == {edge: sum(x <= float(edge) for x in confidences) for edge in buckets}


def test_a_labels_name_stays_text(serving, tickets, tmp_path):
    names = ['a"} 9\ngallae_texts_total 7', "back\\slash\\n", "배송, {환불}"]
    labels = [names[sorted(set(tickets.labels)).index(x) % 3] for x in tickets.labels]
    (model := gallae.train(tickets.texts, labels, effort="fast")).save(tmp_path / "model")
    client = serving(tmp_path / "model")
    client.post("/predict", json={"texts": tickets.texts})
    assert len(model.labels) == 3
    assert label_counts(client) == Counter(model.predict(tickets.texts))
    assert scrape(client)["gallae_texts_total",] == len(tickets.texts)


def test_only_so_many_of_the_served_models_labels_have_series(
    serving, model_files, tickets, tmp_path, monkeypatch
):
    def swap(name):
        gallae.load(model_files[name]).save(path)
        client.supervisor.refresh()

    client = serving(path := shutil.copy(model_files["plain"], tmp_path / "model"))
    client.post("/predict", json={"texts": tickets.texts})
    before = label_counts(client)
    swap("several")
    assert label_counts(client) == before | {"<i>question</i>": 0}
    swap("threshold")
    assert label_counts(client) == {"False": 0, "True": 0}
    monkeypatch.setattr(metrics, "MOST_LABELS", 2)
    swap("plain")
    client.post("/predict", json={"texts": tickets.texts})
    first, second, *rest = before
    kept = {first: before[first], second: before[second]}
    assert label_counts(client) == kept | {"": sum(map(before.get, rest))}
    assert sum(key[0] == "gallae_model_info" for key in scrape(client)) == 1
