import time
from contextlib import ExitStack, closing

import pytest
from fastapi.testclient import TestClient

from gallae.app.routes import make_app
from gallae.app.shelf import ProjectShelf


class Visitor:
    """Makes the requests that the page makes."""

    def __init__(self, shelf, client):
        self.shelf, self.client, self.project = shelf, client, None

    def ask(self, path, body=None, status=200):
        path = path if path.startswith("/") else f"/api/projects/{self.project}/{path}"
        response = self.client.request("GET" if body is None else "POST", path, json=body)
        assert response.status_code == status, response.text
        return response.json()

    def finish(self, started):
        while not (task := self.ask(f"/api/tasks/{started['task']}"))["finished"]:
            pass
        return task

    def upload(self, name, content):
        query = {"name": name} | ({"project": self.project} if self.project else {})
        started = self.client.post("/api/drafts", params=query, content=content).json()
        return self.finish(started)["result"]["draft"]

    def preview(self, draft, **roles):
        return self.finish(self.ask(f"/api/drafts/{draft}/preview", roles))["result"]

    def accept(self, draft, **roles):
        columns = self.preview(draft)["columns"] | roles
        task = self.finish(self.ask(f"/api/drafts/{draft}/accept", columns))
        assert task["problem"] is None
        self.project = task["result"]["project"]
        return self.state

    def open(self, name, content, **roles):
        return self.accept(self.upload(name, content), **roles)

    @property
    def state(self):
        return self.ask("state")["state"]

    @property
    def classes(self):
        return {each["label"]: each["id"] for each in self.state["classes"]}

    def trained(self):
        while (state := self.state)["learning"]["busy"]:
            time.sleep(0.05)
        assert state["learning"]["problem"] is None
        return state

    def rows(self, **wanted):
        return self.ask("rows", {"limit": 500} | wanted)["rows"]

    def export(self, kind, folder, **wanted):
        started = self.ask(f"exports/{kind}", wanted)
        task = self.finish(started)
        assert task["problem"] is None
        path = folder / task["result"]["name"]
        path.write_bytes(self.client.get(f"/api/tasks/{started['task']}/file").content)
        return path


@pytest.fixture
def visit(tmp_path):
    """Start a workbench on the test's folder of projects."""
    with ExitStack() as stack:

        def start():
            shelf = stack.enter_context(closing(ProjectShelf(tmp_path / "projects")))
            headers = {"Authorization": "Bearer sesame"}
            client = TestClient(make_app(shelf, "sesame"), "http://127.0.0.1:1", headers=headers)
            return Visitor(shelf, stack.enter_context(client))

        yield start


@pytest.fixture
def visitor(visit):
    return visit()
