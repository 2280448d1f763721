"""A worker's model: kept warm, and asked about many requests at once."""

import asyncio
import threading
from collections import deque
from dataclasses import dataclass
from itertools import islice, repeat
from typing import Any, NamedTuple

from gallae.files.archive import Archive
from gallae.model.answers import answer_columns, warm
from gallae.model.model import Model, classifier_of, from_archive
from gallae.runtime.threads import return_free_memory, thread_count
from gallae.server.metrics import Counts, WorkerCounts
from gallae.server.schema import CheckedRequest, encode_answer

# The sizes of a request that may join a batch, of a whole batch, and of a large request.
_SMALL, _BATCH, _LARGE = 2_000, 10_000, 20_000


class ServedModel(NamedTuple):
    """A ``quick`` model answers a short text sooner than another thread could be handed it."""

    model: Model
    fingerprint: str
    quick: bool
    columns: list[str]
    multilabel: bool
    label_count: int


@dataclass(slots=True)
class _Pending:
    request: CheckedRequest
    answer: bytes | Exception | None = None


class Answerer:
    """Small requests that wait together run as one batch.

    A call to the model costs as much for one short text as for several. ``current`` is always warm
    once ``ready`` is set, and a batch reads it once, so a swap never splits an answer.
    """

    current: ServedModel

    def __init__(self, min_confidence: float | None = None) -> None:
        self._min_confidence = min_confidence
        self.counts, self.ready = WorkerCounts(), threading.Event()
        self._next: ServedModel | None = None
        self._waiting: deque[_Pending] = deque()
        self._batching = asyncio.Lock()
        # Requests on threads take turns, which bounds memory and leaves the small ones a thread.
        # Large ones have turns of their own, so that a single long text never waits for them.
        self._turns = asyncio.Semaphore(2)
        self._large_turns = asyncio.Semaphore(min(thread_count(), 4))

    def prepare(self, archive: Archive) -> list[str]:
        """Load and warm a model beside the current one, and return the names of its labels."""
        warm(model := from_archive(archive, self._min_confidence))
        own = classifier_of(model)
        slow = own.training.kiwi or own.rules.rules or any(each.is_slow for each in own.scorers)
        self._next = ServedModel(
            model, archive.fingerprint, not slow, own.columns, model.multilabel, len(own.labels)
        )
        return list(map(str, model.labels))

    def switch(self, wanted: bool) -> None:
        """Serve the prepared model, or forget it."""
        if wanted and self._next:
            self.current = self._next
            self.ready.set()
        self._next = None
        return_free_memory()

    def take_counts(self) -> Counts:
        return self.counts.take()

    async def answer(self, request: CheckedRequest, others_arrived: bool = True) -> bytes:
        """The answer's JSON."""
        pending = _Pending(request)
        if request.explain or request.size > _SMALL:
            async with self._large_turns if request.size > _LARGE else self._turns:
                await asyncio.to_thread(self._settle, self.current, [pending])
        else:
            self._waiting.append(pending)
            if others_arrived:
                # They join the queue during this turn of the loop.
                await asyncio.sleep(0)
        while pending.answer is None:
            if (served := self.current).quick and not self._batching.locked():
                self._settle(served, self._next_batch())
                continue
            async with self._batching:
                if pending.answer is None:
                    await asyncio.to_thread(self._settle, self.current, self._next_batch())
        if isinstance(pending.answer, Exception):
            raise pending.answer
        return pending.answer

    def _next_batch(self) -> list[_Pending]:
        waiting = self._waiting
        batch = [waiting.popleft()]
        size = (first := batch[0].request).size
        while waiting and size < _BATCH and waiting[0].request.is_like(first):
            size += waiting[0].request.size
            batch.append(waiting.popleft())
        return batch

    def _settle(self, served: ServedModel, batch: list[_Pending]) -> None:
        try:
            self._run(served, batch)
        except Exception as error:
            if len(batch) == 1:
                batch[0].answer = error
                return
            # One request's failure must not be its neighbours'.
            for pending in batch:
                self._settle(served, [pending])

    def _run(self, served: ServedModel, batch: list[_Pending]) -> None:
        """The requests are all like the first. Either all get their answers or none does."""
        first, texts, cells, missing = batch[0].request, [], {}, []
        for pending in batch:
            texts += pending.request.texts
        for name in served.columns:
            if name in first.columns:
                cells[name] = [cell for each in batch for cell in each.request.columns[name]]
            else:
                missing.append(name)
        found = answer_columns(
            served.model,
            texts,
            top_k=first.top_k,
            explain=first.explain,
            flat=False,
            columns=cells or None,
            unfamiliar=True,
        )
        unfamiliar = found.pop("unfamiliar")
        rows = map(dict, map(zip, repeat(found), zip(*found.values(), strict=True)))
        answers = []
        for pending in batch:
            own = list(islice(rows, len(pending.request.texts)))
            content: dict[str, Any] = {"model": served.fingerprint, "predictions": own}
            if missing:
                content["missing_columns"] = missing
            answers.append(encode_answer(content))
        self.counts.count_answers(found, unfamiliar, served.multilabel)
        for pending in reversed(batch):
            pending.answer = answers.pop()
