"""Term weighting as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from gallae.estimators.base import Estimator, check_fitted, check_matrix
from gallae.features.checks import check_non_negative
from gallae.features.weighting import Scheme, Weighting, fit_weighting


class TermWeighting(
    OneToOneFeatureMixin,
    TransformerMixin,
    Estimator,
    auto_wrap_output_keys=None,  # type: ignore[call-arg]
):
    """Weigh any matrix of counts, giving a sparse matrix.

    ``weighting`` is three SMART letters (``"ltc"``), three for documents and three for queries
    (``"lnc.ltc"``), ``"bm25"``, ``"sklearn"`` or ``"sklearn-sublinear"``. ``log_base`` belongs to
    the SMART letters, ``slope`` to the normalisation ``u``, ``length_power`` to the normalisation
    ``b``, and ``k1`` and ``b`` to BM25.
    """

    _fitted = Weighting

    def __init__(
        self,
        weighting: str = "ltc",
        *,
        log_base: float = 10.0,
        slope: float = 0.25,
        length_power: float = 0.5,
        k1: float = 1.2,
        b: float = 0.75,
    ) -> None:
        self.weighting = weighting
        self.log_base = log_base
        self.slope = slope
        self.length_power = length_power
        self.k1 = k1
        self.b = b

    def fit(self, X: Any, y: Any = None, lengths: Any = None) -> Self:
        """Learn the document frequencies and mean sizes. ``y`` and ``lengths`` play no part."""
        scheme = Scheme(
            self.weighting, self.log_base, self.slope, self.length_power, self.k1, self.b
        )
        self.model_ = fit_weighting(self._counts(X, reset=True), scheme)
        return self

    def transform(self, X: Any, lengths: Any = None) -> Any:
        """Weigh documents. The normalisation ``b`` needs their ``lengths`` in characters."""
        counts = self._counts(X)
        return self.model_.apply(counts, lengths=lengths)

    def transform_queries(self, X: Any, lengths: Any = None) -> Any:
        """Weigh queries: by the letters after the dot, if any, and as plain counts under BM25."""
        counts = self._counts(X)
        return self.model_.apply(counts, queries=True, lengths=lengths)

    def fit_transform(self, X: Any, y: Any = None, lengths: Any = None) -> Any:
        return self.fit(X).transform(X, lengths)

    @property
    def idf_(self) -> np.ndarray:
        """Each term's document-frequency factor."""
        check_fitted(self)
        return self.model_.idf()

    def _counts(self, X: Any, reset: bool = False) -> Any:
        counts = check_matrix(self, X, reset)
        check_non_negative(counts, "term weighting")
        return counts

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
