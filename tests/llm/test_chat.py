"""Requests to a server that behaves as the real ones do."""

import logging
import threading
import time

import pytest

from gallae import GallaeError, GallaeWarning
from gallae.evaluation.labels import Labels, LabelSets
from gallae.llm.chat import Chat, final_answer
from gallae.llm.prompts import LabelPrompt
from gallae.llm.service import LanguageModel
from gallae.runtime.reporter import Cancelled, Reporter, reporting

PROMPT = LabelPrompt(Labels(["billing", "delivery"]))
BILLING, ANSWER = {"label": "billing"}, {"label": ["billing"]}
KEY = "sk-made-up-for-this-test"


def ask(server, count=1, model=None):
    questions = [PROMPT.question(f"text {n}", []) for n in range(count)]
    with Chat(model or server.model()) as chat:
        return chat.ask(questions, 0, count), chat


def error(status, message="no", **headers):
    return status, {"retry-after-ms": "1"} | headers, {"error": {"message": message}}


def completion(ending="stop", **message):
    return 200, {}, {"choices": [{"message": message, "finish_reason": ending}]}


def test_a_few_requests_run_at_a_time_and_their_tokens_are_counted(serve):
    running, most, together = [], [], threading.Barrier(4, timeout=20)

    def answer(body):
        running.append(body)
        most.append(len(running))
        if len(server.bodies) > 1:
            together.wait()
        running.pop()
        return BILLING

    replies, chat = ask(server := serve(answer), 9)
    assert replies == [ANSWER] * 9 and max(most) == 4
    assert chat.usage == {"requests": 9, "cached": 0, "prompt_tokens": 90, "completion_tokens": 18}


def test_a_rate_limit_is_waited_out_as_retry_after_says(serve):
    times = []

    def answer(_):
        times.append(time.monotonic())
        return (429, {"Retry-After": "1"}, {}) if len(times) == 1 else BILLING

    assert ask(serve(answer))[0] == [ANSWER]
    assert times[1] - times[0] >= 0.99


@pytest.mark.parametrize(
    ("response", "said", "most"),
    [
        (error(429), "no more requests", 6),
        ((429, {"Retry-After": "3600"}, {}), "no more requests", 6),
        (error(401, f"Incorrect API key provided: {KEY}"), "valid key", 1),
        (error(404, "model 'mock' not found"), "404 .model 'mock' not found", 1),
        (error(500, f"failed on Bearer {KEY}"), r"500 .failed on Bearer \*\*\*", 12),
        (error(400, "no credit"), "400 .no credit", 32),
        ((200, {}, "<html>Sign in</html>"), "no chat completion", 2),
    ],
)
def test_a_failing_server_is_given_up_with_the_reason(serve, monkeypatch, response, said, most):
    monkeypatch.setenv("GALLAE_LLM_KEY", KEY)
    with pytest.warns(GallaeWarning, match=said) as caught:
        replies, _ = ask(server := serve(lambda _: response), 100)
    assert len(server.bodies) <= most and not any(isinstance(x, dict) for x in replies)
    assert len(caught) == 1 and KEY not in str(caught[0].message)


def test_a_passing_error_is_retried(serve):
    server = serve(lambda _: error(503) if len(server.bodies) < 3 else BILLING)
    assert ask(server)[0] == [ANSWER]


def test_a_slow_reply_costs_its_own_row_and_is_asked_for_again_in_the_next_run(serve, monkeypatch):
    monkeypatch.setenv("GALLAE_LLM_TIMEOUT", "2")
    released = threading.Event()
    slow = "text 1"
    server = serve(
        lambda x: (x["messages"][-1]["content"] == slow and released.wait(20), BILLING)[1]
    )
    assert ask(server, 3)[0] == [ANSWER, "failed", ANSWER]
    released.set()
    assert ask(server, 3)[0] == [ANSWER] * 3
    assert sorted(server.texts) == ["text 0", "text 1", "text 1", "text 2"]


def test_a_server_that_never_answers_is_given_up_after_two_waits(serve, monkeypatch):
    monkeypatch.setenv("GALLAE_LLM_TIMEOUT", "0.2")
    released = threading.Event()
    with pytest.warns(GallaeWarning, match="too long"):
        assert ask(serve(lambda _: released.wait(20) and None), 5)[0] == ["failed"] + [None] * 4
    released.set()


def test_a_dead_server_is_given_up_at_once(serve):
    (server := serve(lambda _: BILLING)).stop()
    with pytest.warns(GallaeWarning, match="can't be reached"):
        assert ask(server, 5)[0] == [None] * 5


@pytest.mark.parametrize(
    ("response", "reply"),
    [
        (completion(content=None, refusal="I can't help with that."), "refused"),
        (completion("content_filter", content=""), "refused"),
        (completion("length", content='<think>{"label": "delivery"} or'), "cut_off"),
        (completion(content='{"label": "bill'), "unreadable"),
        (completion(content="Sorry, I can't tell billing from delivery."), "unreadable"),
        (completion(content='{"label": "billing"}', reasoning_content='{"label": null}'), ANSWER),
        (completion(content=[{"type": "text", "text": '{"label": "billing"}'}]), ANSWER),
    ],
)
def test_each_kind_of_reply_is_read_and_remembered(serve, response, reply):
    server = serve(lambda _: response)
    assert ask(server)[0] == ask(server)[0] == [reply]
    assert len(server.bodies) == 1


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ('<think>Is it {"label": "delivery"}? No.</think>\n{"label": "billing"}', ["billing"]),
        (
            'Maybe {"label": "delivery"}. On reflection:\n```json\n{"label": "Billing"}\n```',
            ["billing"],
        ),
        ("**billing**.", ["billing"]),
        ('{"label": ["billing"], "why": {"word": "card"}}', ["billing"]),
        ('{"label": null}', []),
        ('{"label": "=cmd|<script>"}', []),
        ('{"label": {"label": 7}}', []),
        ('{"label": ["billing", "delivery"]}', None),
        ('<think>{"label": "billing"}', None),
        ("{" * 3000, None),
        ("", None),
    ],
)
def test_an_answer_is_only_ever_one_of_the_classes(content, names):
    assert final_answer(content, PROMPT.read) == (None if names is None else {"label": names})


def test_several_labels_numbers_and_leaves_are_read():
    assert LabelPrompt(LabelSets(["a", "b"])).read({"label": ["b", "x", "a"]}) == {
        "label": ["a", "b"]
    }
    assert LabelPrompt(Labels([1, 2])).read({"label": 2}) == {"label": ["2"]}
    tree = Labels(["a > x", "a > y"], levels=("top", "leaf"), paths=(("a", "x"), ("a", "y")))
    assert LabelPrompt(tree).read({"label": "y"}) == {"label": ["a > y"]}


@pytest.mark.parametrize("unknown", ["response_format", "max_tokens", "temperature"])
@pytest.mark.parametrize("named", [True, False])
def test_a_parameter_that_the_server_rejects_is_left_out(serve, unknown, named):
    server = serve(lambda x: error(400, unknown * named) if unknown in x else "billing")
    assert ask(server, 6)[0] == [ANSWER] * 6
    assert len(server.bodies) <= 6 + (1 if named else 3)


def test_a_text_that_is_rejected_costs_only_its_own_row(serve):
    server = serve(lambda x: error(400) if x["messages"][-1]["content"] == "text 0" else BILLING)
    assert ask(server, 3)[0] == ["refused", ANSWER, ANSWER]
    assert "response_format" in server.bodies[-1]
    assert ask(server, 3)[1].usage["cached"] == 3


def test_a_redirect_is_not_followed(serve, monkeypatch):
    monkeypatch.setenv("GALLAE_LLM_KEY", KEY)
    other = serve(lambda _: BILLING)
    first = serve(lambda _: (307, {"Location": f"{other.url}/chat/completions"}, {}))
    with pytest.warns(GallaeWarning, match="another address"):
        ask(first)
    assert first.headers[0]["Authorization"] == f"Bearer {KEY}" and other.headers == []


def test_no_other_service_s_key_address_or_proxy_is_used(serve, monkeypatch):
    server, other = serve(lambda _: BILLING), serve(lambda _: BILLING)
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    for name in ("OPENAI_BASE_URL", "HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, other.url.removesuffix("/v1"))
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    assert ask(server)[0] == [ANSWER]
    assert KEY not in str(server.headers) and "Authorization" not in server.headers[0]
    assert other.headers == []


def test_a_stored_key_goes_only_to_its_own_host_and_into_no_log(serve, caplog):
    own, other = serve(lambda _: BILLING), serve(lambda _: BILLING)
    own.model().store_key(KEY)
    with caplog.at_level(logging.DEBUG):
        ask(own), ask(other)
    assert own.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert "Authorization" not in other.headers[0]
    assert caplog.text and KEY not in caplog.text
    own.model().store_key("")
    assert own.model().key() == ""


def test_a_stopped_run_resumes_even_from_a_damaged_cache(serve, tmp_path):
    class Stopping(Reporter):
        def progress(self, message, done=None):
            self.cancelled = True

    server = serve(lambda _: BILLING)
    with reporting(Stopping()), pytest.raises(Cancelled):
        ask(server, 20)
    (cache,) = (tmp_path / "cache").rglob("*.jsonl")
    assert "text" not in cache.read_text()
    cache.write_bytes(cache.read_bytes() + b'\n["unfinished", {"lab\xff')
    replies, chat = ask(server, 20)
    assert replies == [ANSWER] * 20 and chat.usage["cached"] == 1 and len(server.bodies) == 20
    assert ask(server, 20)[1].usage["cached"] == 20
    assert ask(server, 20, LanguageModel.of(server.url, "another"))[1].usage["cached"] == 0


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (("http://localhost/v1", None), "Give both"),
        ((None, "name"), "Give both"),
        (("localhost:11434", "name"), "must look like"),
        ((f"http://me:{KEY}@localhost/v1", "name"), "must look like"),
        ((f"http://localhost/v1?key={KEY}", "name"), "must look like"),
        (("http://localhost/v1", "name", 0), "llm_rows"),
    ],
)
def test_bad_settings_are_refused_without_quoting_a_key(given, said):
    with pytest.raises(GallaeError, match=said) as caught:
        LanguageModel.of(*given)
    assert KEY not in str(caught.value)
