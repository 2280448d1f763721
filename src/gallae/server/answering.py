"""A worker's model: kept warm, and asked about many requests at once."""

import asyncio
import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from gallae.files.archive import Archive
from gallae.model.answers import answer_columns, warm
from gallae.model.model import Model, classifier_of, from_archive
from gallae.runtime.threads import return_free_memory, thread_count
from gallae.server.metrics import Counts, WorkerCounts
from gallae.server.schema import CheckedRequest, encode_answer

# The size of a request that may join a batch, and of a whole batch.
_SMALL = 2_000
_BATCH = 10_000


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
        # Large requests take turns, which bounds memory and leaves the small ones a thread.
        self._turns = asyncio.Semaphore(min(thread_count(), 4))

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
        if request.explain or request.size > _SMALL:
            async with self._turns:
                return (await asyncio.to_thread(self._run, self.current, [request]))[0]
        self._waiting.append(pending := _Pending(request))
        if others_arrived:
            # They join the queue during this turn of the loop.
            await asyncio.sleep(0)
        while pending.answer is None:
            async with self._batching:
                if pending.answer is None:
                    await self._settle(self._next_batch())
        if isinstance(pending.answer, Exception):
            raise pending.answer
        return pending.answer

    def _next_batch(self) -> list[_Pending]:
        waiting, batch, size = self._waiting, [], 0
        first = waiting[0].request
        while waiting and size < _BATCH and waiting[0].request.is_like(first):
            size += waiting[0].request.size
            batch.append(waiting.popleft())
        return batch

    async def _settle(self, batch: list[_Pending]) -> None:
        served, requests = self.current, [each.request for each in batch]
        answers: Sequence[bytes | Exception]
        try:
            if served.quick:
                answers = self._run(served, requests)
            else:
                answers = await asyncio.to_thread(self._run, served, requests)
        except Exception as error:
            if len(batch) > 1:
                # One request's failure must not be its neighbours'.
                for pending in batch:
                    await self._settle([pending])
                return
            answers = [error]
        for place, pending in enumerate(batch):
            pending.answer = answers[place]

    def _run(self, served: ServedModel, requests: list[CheckedRequest]) -> list[bytes]:
        """The requests are all like the first."""
        first, texts = requests[0], [text for each in requests for text in each.texts]
        missing = [name for name in served.columns if name not in first.columns]
        cells = {
            name: [cell for each in requests for cell in each.columns[name]]
            for name in served.columns
            if name in first.columns
        }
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
        rows = [dict(zip(found, row, strict=True)) for row in zip(*found.values(), strict=True)]
        answers, start = [], 0
        for request in requests:
            stop = start + len(request.texts)
            content: dict[str, Any] = {"model": served.fingerprint, "predictions": rows[start:stop]}
            if missing:
                content["missing_columns"] = missing
            answers.append(encode_answer(content))
            start = stop
        self.counts.count_answers(found, unfamiliar, served.multilabel)
        return answers
