"""The one module that talks to a language model: a few requests at a time, each made only once."""

import json
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import sha256
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import httpx2
import openai

from gallae.features.encoders.encoder import cache_folder
from gallae.llm.service import LanguageModel
from gallae.runtime.messages import Message, excerpt
from gallae.runtime.reporter import check_cancelled, progress, warn

#: Why a question has no answer.
REFUSED, CUT_OFF, UNREADABLE, FAILED = "refused", "cut_off", "unreadable", "failed"

_AT_ONCE = 4
# The client waits as Retry-After says, for up to two minutes, or else ever longer from 0.5 s.
_RETRIES = 5
_CONNECTING = 10
# So many failures in a row end the asking. A first one may only mean that the model is loading.
_MOST_FAILURES, _MOST_AT_FIRST = 8, 2
# A reasoning model's thoughts count towards this.
_MOST_TOKENS = 4096
_LONGEST_REPLY = 20_000
_REJECTED = (400, 413, 422, 501)


class ChatQuestion(NamedTuple):
    """``read`` gives the checked form of a reply's object or bare text, or None if it is unfit."""

    messages: list[dict[str, str]]
    schema: dict[str, Any]
    read: Callable[[Any], dict[str, Any] | None]


#: What ``ChatQuestion.read`` gave, or else why there is no answer.
Reply = dict[str, Any] | str


class ServerFailure(openai.OpenAIError):
    """If it is ``lasting``, no other request would do better. The client never retries it.

    A request is ``rejected`` if its text is too long or a filter stops it, but also without credit.
    """

    def __init__(self, message: Message, lasting: bool = False, rejected: bool = False) -> None:
        self.message, self.lasting, self.rejected = message, lasting, rejected


class Chat:
    """``usage`` counts requests, cached answers and tokens. A ``failure`` ends all asking."""

    def __init__(self, model: LanguageModel) -> None:
        self.model = model
        self.usage = Counter(requests=0, cached=0, prompt_tokens=0, completion_tokens=0)
        self.failure: Message | None = None
        self._key, self._cache = model.key(), ReplyCache(model)
        self._http = _GuardedClient(model, self._key)
        self._client = openai.OpenAI(
            base_url=model.url,
            api_key="unused",
            http_client=self._http,
            max_retries=_RETRIES,
            timeout=httpx2.Timeout(model.timeout, connect=_CONNECTING),
        )
        # These are None until a reply has shown which optional parameters the server takes.
        self._parameters: list[str] | None = None
        self._failures, self._lock = 0, threading.Lock()
        self._rejected: list[ChatQuestion] = []

    def __enter__(self) -> "Chat":
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def ask(self, questions: Sequence[ChatQuestion], done: int, total: int) -> list[Reply | None]:
        """None for each that the server never answered. These follow ``done`` of ``total``."""
        replies = list(map(self._cache.get, questions))
        waiting = [number for number, reply in enumerate(replies) if reply is None][::-1]
        self.usage["cached"] += len(questions) - len(waiting)
        finished: SimpleQueue[tuple[int, Reply | Exception]] = SimpleQueue()

        def work(number: int) -> None:
            try:
                finished.put((number, self._request(questions[number])))
            except Exception as error:
                finished.put((number, error))

        running = 0
        while running or (waiting and self.failure is None):
            check_cancelled()
            room = 1 if self._parameters is None else _AT_ONCE
            while waiting and running < room and self.failure is None:
                # A pool's threads would hold up Ctrl-C until their requests ended.
                threading.Thread(target=work, args=[waiting.pop()], daemon=True).start()
                running += 1
            try:
                number, result = finished.get(timeout=0.1)
            except Empty:
                continue
            running -= 1
            replies[number] = self._taken(questions[number], result)
            count = done + len(questions) - len(waiting) - running
            tokens = self.usage["prompt_tokens"] + self.usage["completion_tokens"]
            said = Message(
                "Asking the language model: {count:,} of up to {total:,}, {tokens:,} tokens",
                count=count,
                total=total,
                tokens=tokens,
            )
            progress(said, count / total)
        return replies

    def _taken(self, question: ChatQuestion, result: Reply | Exception) -> Reply | None:
        if not isinstance(result, Exception):
            # This reply shows that the rejections before it were the fault of their own texts.
            while self._rejected:
                self._cache.put(self._rejected.pop(), REFUSED)
            self._failures = 0
            return result
        if not isinstance(result, ServerFailure):
            raise result
        self._failures += 1
        self._rejected += [question] * result.rejected
        most = (
            _MOST_AT_FIRST if self._parameters is None and not result.rejected else _MOST_FAILURES
        )
        if self.failure is None and (result.lasting or self._failures >= most):
            self.failure = result.message
            warn(
                Message(
                    "gallae stopped asking the language model at {url}: {failure}.",
                    url=self.model.url,
                    failure=result.message,
                )
            )
        return None if self.failure else REFUSED if result.rejected else FAILED

    def _request(self, question: ChatQuestion) -> Reply:
        """Until a request succeeds, one that is rejected is made again with fewer parameters."""
        schema = {"name": "reply", "strict": True, "schema": question.schema}
        optional = {
            "response_format": {"type": "json_schema", "json_schema": schema},
            "max_tokens": _MOST_TOKENS,
            "temperature": 0,
        }
        settled = self._parameters is not None
        names = list(optional if self._parameters is None else self._parameters)
        while True:
            body = {"model": self.model.name, "messages": question.messages}
            body |= {name: optional[name] for name in names}  # type: ignore[misc]
            try:
                response = self._client.post(
                    "/chat/completions", body=body, cast_to=httpx2.Response
                )
                break
            except openai.APIStatusError as error:
                blamed = [name for name in names if name in error.response.text]
                rejected = error.status_code in _REJECTED or (error.status_code == 500 and blamed)
                if settled or not (rejected and names):
                    raise self._failure_of(error) from None
                names.remove((blamed or names)[0])
            except openai.APIConnectionError as error:
                gone = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
                raise ServerFailure(Message("it can't be reached"), gone) from None
        reply = self._read(response, question)
        self._parameters = names
        self._cache.put(question, reply)
        return reply

    def _failure_of(self, error: openai.APIStatusError) -> ServerFailure:
        status = error.status_code
        if status in (401, 403):
            # Services quote a part of the key that they refuse.
            return ServerFailure(Message("it wants a valid key in GALLAE_LLM_KEY"), True)
        if 300 <= status < 400:
            return ServerFailure(Message("it points to another address"), True)
        if status == 408:
            return ServerFailure(Message("it takes too long to answer (see GALLAE_LLM_TIMEOUT)"))
        if status == 429:
            return ServerFailure(Message("it takes no more requests for now"), True)
        body = error.body.get("message") if isinstance(error.body, dict) else error.body
        said = excerpt(one_line(self._without_key(str(body or ""))), 200)
        failed = Message("it gives the error {status} ({said})", status=status, said=said)
        return ServerFailure(failed, status in (402, 404), status in _REJECTED)

    def _read(self, response: httpx2.Response, question: ChatQuestion) -> Reply:
        try:
            body = response.json()
            choice, usage = body["choices"][0], dict(body.get("usage") or {})
            content, ending = choice["message"].get("content"), choice.get("finish_reason")
            if isinstance(content, list):
                content = "".join(part["text"] for part in content if part["type"] == "text")
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
            raise ServerFailure(Message("its reply is no chat completion")) from None
        with self._lock:
            self.usage["requests"] += 1
            for name in ("prompt_tokens", "completion_tokens"):
                self.usage[name] += usage[name] if isinstance(usage.get(name), int) else 0
        if choice["message"].get("refusal") or ending == "content_filter":
            return REFUSED
        if ending == "length":
            return CUT_OFF
        return final_answer(self._without_key(str(content or "")), question.read) or UNREADABLE

    def _without_key(self, text: str) -> str:
        """A local server's key may be a word such as "ollama", which is no secret."""
        return text.replace(self._key, "***") if len(self._key) >= 8 else text


def final_answer(content: str, read: Callable[[Any], dict[str, Any] | None]) -> Reply | None:
    """The last fitting JSON object after any reasoning, or else the bare text if that fits."""
    text = content.rpartition("</think>")[2].partition("<think>")[0][-_LONGEST_REPLY:]
    start = len(text)
    while (start := text.rfind("{", 0, start)) >= 0:
        with suppress(ValueError, RecursionError):
            if answer := read(json.JSONDecoder().raw_decode(text, start)[0]):
                return answer
    return read(text.strip().strip("`*\"'.").strip())


def one_line(text: str) -> str:
    return " ".join("".join(x if x.isprintable() else " " for x in text).split())


class _GuardedClient(httpx2.Client):
    """Sends only gallae's own headers, and only to the address that the user gave.

    The ``openai`` client would add keys and headers from its own environment variables. A proxy
    is used only for HTTPS, where it can read nothing.
    """

    def __init__(self, model: LanguageModel, key: str) -> None:
        super().__init__(trust_env=model.url.lower().startswith("https") and not model.is_local)
        self._own = {"Content-Type": "application/json", "Accept": "application/json"}
        self._own |= {"User-Agent": "gallae"} | ({"Authorization": f"Bearer {key}"} if key else {})
        self._reached = False

    def send(self, request: httpx2.Request, **how: Any) -> httpx2.Response:
        own = httpx2.Request(
            "POST",
            request.url,
            headers=self._own,
            content=request.read(),
            extensions=request.extensions,
        )
        try:
            response = super().send(own, follow_redirects=False)
        except httpx2.ReadTimeout:
            # The server may still be at work, and asking again would double its load.
            return httpx2.Response(408, headers={"x-should-retry": "false"}, request=request)
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            if self._reached:
                raise
            raise ServerFailure(Message("it can't be reached"), True) from None
        self._reached = True
        return response


class ReplyCache:
    """A line for each reply: a hash of the request, and the checked answer or the fault.

    A line that an interrupted run left unfinished is passed over. If the file can't be used, that
    costs only requests.
    """

    def __init__(self, model: LanguageModel) -> None:
        self.path = cache_folder() / "llm" / f"{_digest([model.url, model.name])}.jsonl"
        self._replies: dict[str, Any] = {}
        self._lock = threading.Lock()
        with suppress(OSError):
            for line in self.path.read_bytes().splitlines():
                with suppress(ValueError, TypeError):
                    self._replies.update([json.loads(line)])

    def get(self, question: ChatQuestion) -> Reply | None:
        reply = self._replies.get(_digest(question.messages))
        if isinstance(reply, dict):
            return question.read(reply)
        return reply if reply in (REFUSED, CUT_OFF, UNREADABLE) else None

    def put(self, question: ChatQuestion, reply: Reply) -> None:
        with self._lock, suppress(OSError):
            self._replies[key := _digest(question.messages)] = reply
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with self.path.open("a", encoding="ascii") as file:
                file.write("\n" + json.dumps([key, reply]))


def _digest(value: Any) -> str:
    return sha256(json.dumps(value).encode()).hexdigest()[:32]
