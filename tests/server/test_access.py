import socket

import pytest

from gallae import GallaeError
from gallae.server.access import Access, choose_access


@pytest.fixture(autouse=True)
def no_token(monkeypatch):
    monkeypatch.delenv("GALLAE_TOKEN", raising=False)


def test_the_token_guards_all_but_the_page_health_and_schema(serving):
    client = serving(token="sesame")
    for path in ("/", "/page.js", "/page.css", "/health", "/openapi.json"):
        assert client.get(path).status_code == 200
    for route in ("POST /predict", "POST /explain", "GET /model", "GET /metrics"):
        for given, status in [
            (None, 401),
            (b"Bearer sesam", 401),
            (b"Basic sesame", 401),
            ("Bearer 참깨".encode(), 401),
            (b"bearer sesame", 200),
        ]:
            headers = {"Authorization": given} if given else {}
            response = client.request(*route.split(), json={"texts": ["hi"]}, headers=headers)
            assert response.status_code == status
    assert client.get("/model").headers["WWW-Authenticate"] == "Bearer"
    assert client.get("/openapi.json").json()["paths"]["/predict"]["post"]["security"]


def test_without_a_token_only_loopback_names_are_answered(serving):
    client, guarded = serving(), serving(token="sesame")
    for host in ("localhost", "LOCALHOST:80", "127.0.0.1:8000", "[::1]:8000"):
        assert client.get("/model", headers={"Host": host}).status_code == 200
    for host in ("other.example", "127.0.0.1.example", "localhost.example:80", "localhost:x", ""):
        assert client.get("/model", headers={"Host": host}).status_code == 403
        assert guarded.get("/health", headers={"Host": host}).status_code == 200


def test_beyond_loopback_needs_a_token_or_the_flag(monkeypatch):
    assert choose_access("::1", False) == Access(None, True)
    assert choose_access("0.0.0.0", True).accepts_host("other.example")
    monkeypatch.setenv("GALLAE_TOKEN", " ")
    with pytest.raises(GallaeError, match=r"GALLAE_TOKEN.*--no-auth"):
        choose_access("0.0.0.0", False)
    monkeypatch.setenv("GALLAE_TOKEN", "sesame\n")
    assert choose_access("0.0.0.0", False) == Access("sesame", False)
    with pytest.raises(GallaeError, match="contradicts"):
        choose_access("0.0.0.0", True)
    monkeypatch.setenv("GALLAE_TOKEN", "참깨")
    with pytest.raises(GallaeError, match="ASCII"):
        choose_access("127.0.0.1", False)


def test_the_command_refuses_before_it_opens_a_port(cli, model_files, monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it listened"))
    done = cli("serve", model_files["plain"], "--host", "0.0.0.0")
    assert done.status == 2
    assert "GALLAE_TOKEN" in done.err


def test_a_busy_port_and_a_missing_model_get_one_message(cli, model_files, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("serve", model_files["plain"], "--port", taken.getsockname()[1])
    assert (done.status, "--port" in done.err) == (2, True)
    done = cli("serve", tmp_path / "absent", "--port", 0)
    assert (done.status, "does not exist" in done.err) == (2, True)
