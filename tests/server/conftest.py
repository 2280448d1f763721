import socket
import threading
from contextlib import ExitStack

import httpx
import pytest

import gallae
from gallae.server.access import Access, RequestLimits, ServerSettings
from gallae.server.answering import Answerer
from gallae.server.routes import make_worker_server
from gallae.server.supervisor import Supervisor


@pytest.fixture(scope="session")
def tickets(examples):
    return gallae.read_documents(examples / "support_en.csv")


@pytest.fixture(scope="session")
def model_files(tickets, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    texts, labels = tickets.texts, tickets.labels
    several = [
        [x, "<i>question</i>"] if "?" in t else [x] for t, x in zip(texts, labels, strict=True)
    ]
    areas = ["goods" if x in ("delivery", "returns", "product") else "money" for x in labels]
    models = {
        "sheet": gallae.train(
            texts,
            levels={"area": areas, "topic": labels},
            columns={"desk": [x if n % 3 else None for n, x in enumerate(areas)]},
            rules=[("lawyer", "billing")],
            effort="fast",
        ),
        "plain": gallae.train(texts, labels, effort="fast"),
        "threshold": gallae.train(
            texts, [x == "billing" for x in labels], effort="fast", positive=True, threshold=0.02
        ),
        "several": gallae.train(texts, several, effort="fast"),
    }
    for name, model in models.items():
        model.save(folder / name)
    return {name: folder / name for name in models}


@pytest.fixture
def serving(model_files):
    """Serve on a free loopback port, in a thread. The client has the server's parts too."""
    with ExitStack() as stack:

        def start(model="plain", token=None, **limits):
            supervisor, answerer = Supervisor(model_files.get(model, model)), Answerer()
            supervisor.start([answerer])
            settings = ServerSettings(Access(token), RequestLimits(**limits))
            server = make_worker_server(answerer, supervisor.scrape, settings)
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            thread = threading.Thread(target=server.run, args=[[listener]])
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            client = stack.enter_context(httpx.Client(base_url=url, trust_env=False, timeout=60))
            client.supervisor, client.answerer = supervisor, answerer
            return client

        yield start
