"""What Prometheus reads. No label's value comes from a request, so the series stay few."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "gallae_requests", "Requests answered.", ["route", "status"], registry=registry
        )
        self.seconds = Histogram(
            "gallae_request_seconds",
            "Time to answer.",
            ["route"],
            buckets=_SECONDS,
            registry=registry,
        )
        self.texts = Counter("gallae_texts", "Texts labelled.", registry=registry)
        self.doubtful = Counter(
            "gallae_texts_for_review", "Texts marked needs_review.", registry=registry
        )
        self.reloads = Counter(
            "gallae_model_reloads", "Changes of the model file.", ["result"], registry=registry
        )
        for result in ("swapped", "refused"):
            self.reloads.labels(result)
        self._model = Gauge(
            "gallae_model_info", "The model in use.", ["fingerprint"], registry=registry
        )

    def show_model(self, fingerprint: str) -> None:
        self._model.clear()
        self._model.labels(fingerprint).set(1)
