import json
import random

import numpy as np
import polars as pl
import psutil
import pytest

import gallae
from gallae.cluster.engine import DaskEngine
from gallae.model.model import classifier_of
from gallae.training.memory import Budget
from gallae.training.streaming import corpus
from gallae.training.streaming.batches import RowBatch


def made_up(rows, seed):
    """Rows sorted by label, whose words lean towards it."""
    draw = random.Random(seed)
    labels = [3 * row // rows for row in range(rows)]
    topics = ([x if draw.random() < 0.4 else draw.randrange(3) for _ in range(8)] for x in labels)
    texts = ["\n".join(chr(0xAC00 + 99 * x + draw.randrange(60)) for x in row) for row in topics]
    return texts, [f"00{label}" for label in labels]


TRAINING, TEST = made_up(3000, 0), made_up(2000, 1)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setattr(Budget, "batch_rows", 400)
    monkeypatch.setattr(corpus, "_SMALL_SHARD", 1000)
    frame = pl.DataFrame(dict(zip(["text", "label"], TRAINING, strict=True)))
    frame[:700].write_csv(tmp_path / "rows1.csv")
    frame[700:].write_parquet(tmp_path / "rows2.parquet")
    return tmp_path / "rows*"


def test_naive_bayes_equals_that_of_one_machine(cli, cluster, files, tmp_path):
    words = ["train", files, "--method", "nb", "--json", "-o", tmp_path / "m.gallae"]
    assert json.loads(cli(*words, "--cluster", cluster.scheduler_address).out)["rows"] == 3000
    spread, local = gallae.load(tmp_path / "m.gallae"), gallae.train(*TRAINING, method="nb")
    assert spread.predict(TEST[0]) == local.predict(TEST[0])
    # Calibration scales all the weights by one number, which depends on the held-out rows.
    ours, theirs = (classifier_of(model).scorers[0].weights for model in (spread, local))
    np.testing.assert_allclose(ours / ours.max(), theirs / theirs.max(), atol=1e-6)


@pytest.mark.parametrize("method", ["logistic", "nbsvm"])
def test_linear_methods_reach_the_weights_of_one_machine(cluster, files, method):
    spread = gallae.train_files(files, cluster=cluster.scheduler_address, method=method, C=0.3)
    local = gallae.train(*TRAINING, method=method, C=0.3, validation="holdout")
    ours, theirs = (classifier_of(model).scorers[0].weights for model in (spread, local))
    assert np.linalg.norm(ours / np.linalg.norm(ours) - theirs / np.linalg.norm(theirs)) < 0.05


def test_only_the_sample_comes_to_the_client_and_a_worker_may_die(cluster, files, monkeypatch):
    fetched, fetch = [], DaskEngine.fetch

    def recording(engine, handle):
        fetched.append(fetch(engine, handle))
        return fetched[-1]

    monkeypatch.setattr(DaskEngine, "fetch", recording)
    calm = gallae.train_files(files, cluster=cluster.scheduler_address, analyzer="word")
    assert 0 < sum(len(x.labels) for x in fetched if isinstance(x, RowBatch)) < 700
    assert not any(isinstance(x, corpus.Shard) for x in fetched)
    local = gallae.train(*TRAINING, analyzer="word")
    assert calm.evaluate(*TEST)["accuracy"] > local.evaluate(*TEST)["accuracy"] - 0.015
    victims = [next(iter(cluster.workers.values())).pid]

    def progress(message):
        if victims and "on all rows" in message and not message.endswith(" 0%"):
            psutil.Process(victims.pop()).kill()

    shaken = gallae.train_files(
        files, cluster=cluster.scheduler_address, analyzer="word", progress=progress
    )
    assert not victims and shaken.info()["rows"] == 3000
    assert np.array_equal(shaken.predict_proba(TEST[0]), calm.predict_proba(TEST[0]))


def test_a_worker_s_refusal_reaches_the_user(cli, cluster, files, tmp_path):
    words = ["train", "-o", tmp_path / "m.gallae", "--cluster", cluster.scheduler_address]
    done = cli(*words, files, "--label", "nowhere")
    assert done.status == 2 and "has no column 'nowhere'" in done.err
    assert "A worker finds no file" in cli(*words, tmp_path / "absent.csv").err
