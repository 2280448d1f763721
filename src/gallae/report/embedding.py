"""Data as JSON that is safe inside a script element."""

import json
from typing import Any

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup


def embed(data: Any) -> Markup:
    return htmlsafe_json_dumps(
        _rounded(data), json.dumps, ensure_ascii=False, allow_nan=False, separators=(",", ":")
    )


def embedded_size(data: Any) -> int:
    return len(embed(data).encode("utf-8", "replace"))


def _rounded(data: Any) -> Any:
    if isinstance(data, dict):
        return {name: _rounded(value) for name, value in data.items()}
    if isinstance(data, list | tuple):
        return list(map(_rounded, data))
    return round(data, 4) if isinstance(data, float) else data
