"""The contents of a saved tagger, checked as they are taken out.

Kernels do not check bounds, so every index that reaches one passes through here first.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gallae.runtime.errors import GallaeValueError


@dataclass(frozen=True)
class Stored:
    name: str
    settings: Mapping[str, Any]
    arrays: Mapping[str, np.ndarray]

    def damaged(self, part: str) -> GallaeValueError:
        return GallaeValueError(
            f"{self.name} is damaged: its part '{part}' is missing or does not fit the rest. "
            "Copy the file again, or train the tagger again."
        )

    def require(self, holds: Any, part: str) -> None:
        if not holds:
            raise self.damaged(part)

    def value(self, name: str, kind: type) -> Any:
        self.require(type(self.settings.get(name)) is kind, name)
        return self.settings[name]

    def strings(self, name: str) -> list[str]:
        values = self.value(name, list)
        self.require(all(isinstance(value, str) for value in values), name)
        return values

    def array(
        self,
        name: str,
        dtype: type,
        shape: tuple[int | None, ...] = (None,),
        within: tuple[float, float] | None = None,
    ) -> np.ndarray:
        """A finite array of ``shape`` (None is any length), its values in ``low <= x < high``."""
        self.require(name in self.arrays, name)
        array = self.arrays[name]
        self.require(array.dtype == dtype and array.ndim == len(shape), name)
        self.require(all(n in (None, m) for n, m in zip(shape, array.shape, strict=True)), name)
        if array.dtype.kind == "f":
            self.require(np.isfinite(array).all(), name)
        if within and array.size:
            self.require(within[0] <= array.min().item() and array.max().item() < within[1], name)
        return np.require(array, requirements=["C", "W", "A"])
