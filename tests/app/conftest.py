import csv
import io
import json
import os
import runpy
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from fastapi.testclient import TestClient

from gallae.app.projects import ProjectFolder
from gallae.app.serving import make_app

# A first training may have to compile its kernels.
PATIENCE_MS = 120_000


class Visitor:
    """Makes the requests that one tab of the page makes."""

    def __init__(self, client, tab="tab", project=None):
        self.client, self.tab, self.project = client, tab, project

    def ask(self, path, body=None, status=200):
        path = path if path.startswith("/") else f"/api/projects/{self.project}/{path}"
        method, headers = "GET" if body is None else "POST", {"X-Tab": self.tab}
        response = self.client.request(method, path, json=body, headers=headers)
        assert response.status_code == status, response.text
        return response.json()

    def other_tab(self):
        return Visitor(self.client, "other", self.project)

    def finish(self, started):
        while not (task := self.ask(f"/api/tasks/{started['task']}"))["finished"]:
            pass
        return task

    def result(self, path, body):
        task = self.finish(self.ask(path, body))
        assert task["problem"] is None
        return task["result"]

    def send(self, files, **query):
        listing = json.dumps([[name, len(content)] for name, content in files.items()])
        body = b"".join([listing.encode(), b"\n", *files.values()])
        query |= {"project": self.project} if self.project else {}
        return self.finish(self.client.post("/api/drafts", params=query, content=body).json())

    def upload(self, name, content):
        return self.send({name: content})["result"]["draft"]

    def preview(self, draft, **choices):
        return self.result(f"/api/drafts/{draft}/preview", choices)

    def accept(self, draft, **choices):
        seen = self.preview(draft, **choices)
        assert seen["effects"], seen["problem"]
        done = self.result(f"/api/drafts/{draft}/accept", {})
        self.project = done["project"]
        return done["effects"]

    def open(self, name, table, learning=True, **choices):
        """``table`` is a file's bytes, or the rows of a CSV file."""
        content = table if isinstance(table, bytes) else self.csv(table)
        effects = self.accept(self.upload(name, content), **choices)
        if not learning:
            self.ask("settings", {"paused": True})
        return effects

    def reread(self, file, **roles):
        return self.accept(self.ask(f"files/{file}/draft", {})["draft"], roles=roles)

    @staticmethod
    def csv(rows):
        csv.writer(text := io.StringIO()).writerows(rows)
        return text.getvalue().encode()

    @property
    def state(self):
        return self.ask("state")["state"]

    @property
    def classes(self):
        return {each["label"]: each["id"] for each in self.state["classes"]}

    @property
    def labels(self):
        """Each row's class, by its name."""
        names = {number: label for label, number in self.classes.items()}
        return [names.get(row["label"]) for row in self.rows()]

    def trained(self):
        while (state := self.state)["learning"]["busy"]:
            time.sleep(0.05)
        assert state["learning"]["problem"] is None
        return state

    def rows(self, **wanted):
        return self.ask("rows", {"limit": 500} | wanted)["rows"]

    def label(self, row, name, status=200, **more):
        """``row`` is a row as it was listed, or its id."""
        if isinstance(row, int):
            row = next(each for each in self.rows() if each["id"] == row)
        body = {"rows": [row], "choice": row.get("choice", "search"), "new_class": name}
        return self.ask("labels", body | more, status)

    def edit_class(self, label, action, status=200, into=None, **body):
        own = next(each for each in self.state["classes"] if each["label"] == label)
        body = {"version": own["version"], "labels": own["total"], "new_class": into} | body
        return self.ask(f"classes/{own['id']}/{action}", body, status)

    def undo(self, status=200):
        return self.ask("undo", {"change": self.state["own_change"]["id"]}, status)

    def export(self, kind, folder, **wanted):
        started = self.ask(f"exports/{kind}", wanted)
        task = self.finish(started)
        assert task["problem"] is None
        path = folder / task["result"]["name"]
        path.write_bytes(self.client.get(f"/api/tasks/{started['task']}/file").content)
        return path


@pytest.fixture
def visit(tmp_path, monkeypatch):
    """Start a workbench in this process, on the test's folder of projects."""
    monkeypatch.setenv("GALLAE_CACHE", str(tmp_path / "cache"))
    with ExitStack() as stack:

        def start(project=None):
            projects = stack.enter_context(closing(ProjectFolder(tmp_path / "projects")))
            headers = {"Authorization": "Bearer sesame"}
            client = TestClient(make_app(projects, "sesame"), "http://127.0.0.1:1", headers=headers)
            visitor = Visitor(stack.enter_context(client), project=project)
            visitor.projects = projects
            return visitor

        yield start


@pytest.fixture
def visitor(visit):
    return visit()


@pytest.fixture(scope="session")
def tickets(english):
    """A header and 240 rows, of which every third is blank."""
    pairs = enumerate(zip(english.texts[:240], english.labels, strict=False))
    rows = [(f"2026-0{n % 4 + 1}-15", text, x if n % 3 else "") for n, (text, x) in pairs]
    return [("received", "message", "category"), *rows]


class WorkbenchProcess:
    """``gallae app`` in a process of its own."""

    def __init__(self, folder, *flags):
        self.flags = flags
        self.folder, self.temporary = folder / "projects", folder / "temporary"
        self.temporary.mkdir()
        self.start()
        url = urlsplit(self.address)
        headers = {"Authorization": f"Bearer {parse_qs(url.query)['token'][0]}"}
        # A connection that was kept would be dead after a restart.
        once = httpx.Limits(max_keepalive_connections=0)
        self.origin = f"http://{url.netloc}"
        self.client = httpx.Client(
            base_url=self.origin, headers=headers, timeout=120, limits=once, trust_env=False
        )

    def start(self):
        command = [sys.executable, "-m", "gallae", "app", "--no-browser", "--projects", self.folder]
        command += self.flags
        plain = {name: x for name, x in os.environ.items() if name != "GALLAE_LANG"}
        plain["TMPDIR"] = str(self.temporary)
        # The user's own language model and its key stay out of the tests.
        plain["GALLAE_CACHE"], plain["GALLAE_LLM_KEY"] = str(self.folder.parent / "cache"), "test"
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=plain)
        self.address = self.process.stdout.readline().strip()

    def kill(self):
        with self.process:
            self.process.kill()

    def visitor(self):
        return Visitor(self.client)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    running = WorkbenchProcess(tmp_path_factory.mktemp("workbench"))
    with running.client:
        yield running
    running.kill()


@pytest.fixture
def start_workbench(tmp_path):
    """Start ``gallae app`` with these flags. It is stopped after the test."""
    with ExitStack() as stack:

        def start(*flags):
            running = WorkbenchProcess(tmp_path, *flags)
            stack.enter_context(running.client)
            stack.callback(running.kill)
            return running

        yield start


class WorkbenchTab:
    """A page of the workbench, with the steps that many tests take. The rest is the page's."""

    def __init__(self, page):
        self.page = page

    def __getattr__(self, name):
        return getattr(self.page, name)

    def at(self, screen):
        self.page.wait_for_selector(f"body[data-screen='{screen}'] main:not([inert])")

    def go(self, screen):
        self.page.click(f"#steps a[href$='/{screen}']")
        self.at(screen)

    def click_text(self, text):
        self.page.click(f"//*[self::button or self::a][contains(., '{text}')]")

    def says(self, selector, text):
        """Wait until an element holds this text."""
        holds = "([css, text]) => document.querySelector(css)?.textContent.includes(text)"
        self.page.wait_for_function(holds, arg=[selector, text])

    def has(self, selector):
        return self.page.evaluate("(css) => document.querySelector(css) !== null", selector)

    @property
    def row(self):
        return int(self.page.get_attribute(".shown", "data-row"))

    @contextmanager
    def next_row(self):
        row = self.row
        yield row
        self.page.wait_for_selector(f".shown:not([data-row='{row}'])")

    def press(self, key):
        """Press a key and wait for another text. Returns the row that was on show."""
        with self.next_row() as row:
            self.page.keyboard.press(key)
        return row

    def settle(self):
        """Wait until every change that the page has sent is answered."""
        self.page.evaluate(
            """async () => {
                const { project, saved } = await import("./api.js");
                do await saved().then(() => new Promise((done) => setTimeout(done, 60)));
                while (project.unsaved);
            }"""
        )

    def delay(self, ending, milliseconds):
        """Have the answers of one route come late, now and after a reload."""
        script = f"""(() => {{
            const plain = fetch, pause = (done) => setTimeout(done, {milliseconds});
            window.fetch = (url, request) =>
                plain(url, request).finally(() => url.endsWith("{ending}") && new Promise(pause));
        }})()"""
        self.page.add_init_script(script)
        self.page.evaluate(script)

    def drop(self, files):
        self.page.evaluate(
            """(named) => {
                const files = new DataTransfer();
                for (const [name, bytes] of named)
                    files.items.add(new File([new Uint8Array(bytes)], name));
                // Firefox ignores a transfer that is given to the event's constructor.
                dispatchEvent(Object.assign(new Event("drop"), { dataTransfer: files }));
            }""",
            [[name, list(content)] for name, content in files.items()],
        )

    def download(self, kind, folder):
        self.go("export")
        if hasattr(self.page, "downloaded"):
            return self.page.downloaded(f"[data-export='{kind}']")
        with self.page.expect_download() as started:
            self.page.click(f"[data-export='{kind}']")
        started.value.save_as(path := folder / started.value.suggested_filename)
        return path


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if (program := shutil.which("firefox-esr") or shutil.which("firefox")) is None:
        pytest.skip("firefox is not on PATH")
    driver = runpy.run_path(str(Path(__file__).with_name("firefox.py")))["FirefoxPage"]
    with closing(driver(program, tmp_path_factory.mktemp("firefox"))) as page:
        yield WorkbenchTab(page)


@pytest.fixture
def tabs(server):
    """Open the page in a browser. A test fails if it asks another host, or has a fault."""
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE_MS)
    faults = []
    with ExitStack() as stack:

        def open_tab(browser, place="", lang="en", **options):
            page = stack.enter_context(browser.new_page(**options))
            page.set_default_timeout(PATIENCE_MS)
            allowed = (server.origin, "data:")
            page.on("request", lambda x: x.url.startswith(allowed) or faults.append(x.url))
            page.on("console", lambda x: "Security Policy" in x.text and faults.append(x.text))
            page.on("pageerror", lambda error: faults.append(error))
            page.goto(f"{server.address}&lang={lang}#/{place}")
            return WorkbenchTab(page)

        yield open_tab
    assert not faults
