"""What Prometheus reads: each worker's counts, and their totals for the whole server."""

import threading
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain
from typing import Any

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

# The labels that get a series of their own. The rest share the one with an empty name.
MOST_LABELS = 500
_SECONDS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
_CONFIDENCES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
# For each counter: its description, the names of its labels, and the series that start at zero.
_COUNTERS: dict[str, tuple[str, list[str], list[tuple[str, ...]]]] = {
    "requests": ("Requests answered.", ["route", "status"], []),
    "texts": ("Texts labelled.", [], [()]),
    "texts_for_review": ("Texts marked needs_review.", [], [()]),
    "texts_unfamiliar": ("Texts unlike those that the model learnt from.", [], [()]),
    "predictions": ("Texts that got each of the model's labels.", ["label"], []),
    "model_reloads": ("Changes of the model file.", ["result"], [("swapped",), ("refused",)]),
    "worker_restarts": ("Workers that ended and were replaced.", [], [()]),
}
_HISTOGRAMS: dict[str, tuple[str, list[str], Sequence[float]]] = {
    "request_seconds": ("Time to answer.", ["route"], _SECONDS),
    "confidence": ("The confidence of each text's answer.", [], _CONFIDENCES),
}
_SUMMED = ("memory_bytes", "cpu_seconds", "open_fds")

#: A key is a metric and the values of its labels. In a histogram, a bucket or "sum" follows.
Counts = Counter[tuple[Any, ...]]


class WorkerCounts:
    """What one worker has counted since it was last asked. No key comes from a request."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._requests: defaultdict[tuple[str, int, int], int] = defaultdict(int)
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self._labels: defaultdict[str, int] = defaultdict(int)
        self._buckets = [0] * (len(_CONFIDENCES) + 1)
        self._confidence, self._for_review, self._unfamiliar = 0.0, 0, 0

    def count_request(self, route: str, status: int, seconds: float) -> None:
        with self._lock:
            self._requests[route, status, bisect_left(_SECONDS, seconds)] += 1
            self._seconds[route] += seconds

    def count_answers(
        self, answers: Mapping[str, list[Any]], unfamiliar: list[bool], multilabel: bool
    ) -> None:
        labels = answers["predicted"]
        with self._lock:
            self._for_review += answers["needs_review"].count(True)
            self._unfamiliar += unfamiliar.count(True)
            for confidence in answers["confidence"]:
                self._confidence += confidence
                self._buckets[bisect_left(_CONFIDENCES, confidence)] += 1
            for label in chain.from_iterable(labels) if multilabel else labels:
                self._labels[str(label)] += 1

    def take(self) -> Counts:
        taken: Any = Counts()
        with self._lock:
            for (route, status, bucket), count in self._requests.items():
                taken["requests", route, status] += count
                taken["request_seconds", route, bucket] += count
                taken["request_seconds", route, "sum"] = self._seconds[route]
            taken.update({("predictions", label): n for label, n in self._labels.items()})
            taken.update({("confidence", bucket): n for bucket, n in enumerate(self._buckets)})
            taken["confidence", "sum"], taken["texts",] = self._confidence, sum(self._buckets)
            taken["texts_for_review",] = self._for_review
            taken["texts_unfamiliar",] = self._unfamiliar
            self._start_afresh()
        return taken


class ServerMetrics:
    """The totals. Only the labels of the model in use have series, so swaps don't add up."""

    def __init__(self) -> None:
        self._lock, self._totals = threading.Lock(), Counts()
        self._fingerprint = ""
        self._series_of_label: dict[str, str] = {}
        self._processes: Sequence[int] = ()
        for name, (*_, series) in _COUNTERS.items():
            self._totals.update({(name, *values): 0 for values in series})
        self._totals["confidence", "sum"] = 0
        self._registry = CollectorRegistry()
        self._registry.register(self)

    def count(self, *key: str) -> None:
        self.add(Counts([key]))

    def add(self, counts: Counts) -> None:
        with self._lock:
            for key, count in counts.items():
                if key[0] != "predictions":
                    self._totals[key] += count
                elif (series := self._series_of_label.get(key[1])) is not None:
                    self._totals["predictions", series] += count

    def show_model(self, fingerprint: str, labels: Sequence[str]) -> None:
        """A label that the last model had too keeps its count."""
        with self._lock:
            self._fingerprint = fingerprint
            self._series_of_label = {
                label: label if place < MOST_LABELS else "" for place, label in enumerate(labels)
            }
            kept = [key for key in self._totals if key[0] != "predictions"]
            kept += [("predictions", series) for series in self._series_of_label.values()]
            self._totals = Counts({key: self._totals[key] for key in kept})

    def render(self, processes: Sequence[int]) -> bytes:
        with self._lock:
            self._processes = processes
            return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        for name, (description, labels, _) in _COUNTERS.items():
            counter = CounterMetricFamily(f"gallae_{name}", description, labels=labels)
            for (own, *values), count in self._totals.items():
                if own == name:
                    counter.add_metric(list(map(_encodable, values)), count)
            yield counter
        yield from map(self._histogram, _HISTOGRAMS)
        model = GaugeMetricFamily("gallae_model_info", "The model in use.", labels=["fingerprint"])
        model.add_metric([self._fingerprint], 1)
        yield model
        yield from _process_totals(self._processes)

    def _histogram(self, name: str) -> Metric:
        description, labels, bounds = _HISTOGRAMS[name]
        histogram = HistogramMetricFamily(f"gallae_{name}", description, labels=labels)
        edges = [*(str(float(bound)) for bound in bounds), "+Inf"]
        for (own, *values), total in self._totals.items():
            if own == name and values.pop() == "sum":
                counts = accumulate(self._totals[name, *values, n] for n in range(len(edges)))
                histogram.add_metric(values, list(zip(edges, counts, strict=True)), total)
        return histogram


def _encodable(value: Any) -> str:
    return str(value).encode(errors="backslashreplace").decode()


def _process_totals(processes: Sequence[int]) -> Iterable[Metric]:
    """The first process's figures, with the memory, time and files of the others added."""
    totals: dict[str, Metric] = {}
    for process in processes:
        for found in ProcessCollector(pid=process.__int__, registry=None).collect():
            total = totals.setdefault(found.name, found)
            if total is not found and found.name.endswith(_SUMMED):
                (first,), (own,) = total.samples, found.samples
                total.samples = [first._replace(value=first.value + own.value)]
    return totals.values()
