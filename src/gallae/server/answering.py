"""Running the model beside the event loop. Small requests that wait together run as one batch."""

import asyncio
from collections import deque
from typing import Any, NamedTuple

from gallae.model.answers import answer_columns
from gallae.runtime.threads import thread_count
from gallae.server.watching import WatchedModel

# Characters of a request that may join a batch, and of a whole batch.
_SMALL = 2_000
_BATCH = 20_000


class Answers(NamedTuple):
    model: str
    predictions: list[dict[str, Any]]


def _size(texts: list[str]) -> int:
    return sum(map(len, texts)) + len(texts)


class Answerer:
    """A call to the model costs about as much for one short text as for dozens."""

    def __init__(self, watched: WatchedModel) -> None:
        self._watched = watched
        self._waiting: deque[tuple[list[str], asyncio.Future[Answers]]] = deque()
        self._draining: asyncio.Task[None] | None = None
        # Large requests take turns, which bounds memory and leaves the small ones a thread.
        self._turns = asyncio.Semaphore(min(thread_count(), 4))

    async def answer(self, texts: list[str], explain: bool) -> Answers:
        if explain or _size(texts) > _SMALL:
            async with self._turns:
                return await asyncio.to_thread(self._run, texts, explain)
        future: asyncio.Future[Answers] = asyncio.get_running_loop().create_future()
        self._waiting.append((texts, future))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return await future

    async def _drain(self) -> None:
        while self._waiting:
            batch, size = [], 0
            while self._waiting and size < _BATCH:
                batch.append(self._waiting.popleft())
                size += _size(batch[-1][0])
            await self._settle(batch)

    async def _settle(self, batch: list[tuple[list[str], asyncio.Future[Answers]]]) -> None:
        joined = [text for texts, _ in batch for text in texts]
        try:
            model, rows = await asyncio.to_thread(self._run, joined, False)
        except Exception as error:
            if len(batch) > 1:
                # One request's failure must not be its neighbours'.
                for request in batch:
                    await self._settle([request])
            elif not batch[0][1].done():
                batch[0][1].set_exception(error)
            return
        start = 0
        for texts, future in batch:
            if not future.done():
                future.set_result(Answers(model, rows[start : start + len(texts)]))
            start += len(texts)

    def _run(self, texts: list[str], explain: bool) -> Answers:
        model, fingerprint = self._watched.current
        columns = answer_columns(model, texts, explain=explain, flat=False) if texts else {}
        rows = zip(*columns.values(), strict=True)
        return Answers(fingerprint, [dict(zip(columns, row, strict=True)) for row in rows])
