import shutil

import pytest

from gallae.server import answering
from gallae.server.answering import Answerer
from gallae.server.supervisor import Supervisor


@pytest.fixture
def path(model_files, tmp_path):
    return shutil.copy(model_files["plain"], tmp_path / "model")


def test_a_new_model_is_used_only_after_a_successful_warm_up(model_files, path, monkeypatch):
    (supervisor := Supervisor(path)).start([answerer := Answerer()])
    old, during = answerer.current, []
    monkeypatch.setattr(answering, "warm", lambda model: 1 / 0)
    shutil.copy(model_files["several"], path)
    supervisor.refresh()
    path.unlink()
    supervisor.refresh()
    assert answerer.current is old
    monkeypatch.setattr(answering, "warm", lambda model: during.append(answerer.current))
    shutil.copy(model_files["several"], path)
    supervisor.refresh()
    supervisor.refresh()
    assert during == [old]
    assert answerer.current.model.multilabel


def test_no_worker_changes_its_model_unless_all_can(model_files, path, monkeypatch):
    (supervisor := Supervisor(path)).start(workers := [Answerer(), Answerer(), Answerer()])
    old = supervisor.archive.fingerprint
    monkeypatch.setattr(workers[1], "prepare", lambda archive: 1 / 0)
    shutil.copy(model_files["several"], path)
    supervisor.refresh()
    assert (
        {each.current.fingerprint for each in workers} == {supervisor.archive.fingerprint} == {old}
    )
    assert b'gallae_model_reloads_total{result="refused"} 1.0' in supervisor.scrape()
