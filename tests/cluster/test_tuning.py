import psutil
import pytest

import gallae
from gallae.training.search.trials import TrialRunner

pytest.importorskip("distributed")


def test_worker_processes_give_the_local_leaderboard(examples, monkeypatch):
    documents = gallae.read_documents(examples / "support_en.csv")
    rows = documents.texts, documents.labels
    space = {"analyzer": ["word", "char"], "svm": {"C": [0.1, 1, 3]}, "knn": {"k": [1, 5]}}
    local = gallae.tune(*rows, space=space, folds=2)
    # The workers are fresh processes, so this stops only a trial that runs here.
    monkeypatch.delattr(TrialRunner, "_run_group")
    spread = gallae.tune(*rows, space=space, folds=2, cluster="local", threads=2)
    assert spread.trials == local.trials and len(local.trials) == 10


def test_a_search_outlives_every_worker_that_held_its_rows(cluster, english):
    asked = {"space": {"analyzer": ["word", "char"], "svm": {"C": [0.1, 1, 3]}}, "folds": 2}
    victims = [worker.pid for worker in cluster.workers.values()]

    def progress(message):
        while victims and message.startswith("Searching: 1 "):
            psutil.Process(victims.pop()).kill()

    rows = english.texts, english.labels
    shaken = gallae.tune(*rows, **asked, cluster=cluster.scheduler_address, progress=progress)
    assert not victims and shaken.trials == gallae.tune(*rows, **asked).trials
