"""The limit on how deeply JSON may nest."""

import json
from typing import Any

MAX_DEPTH = 64


def parse_json(text: str | bytes) -> Any:
    """Like ``json.loads``, with a RecursionError for anything deeper than ``MAX_DEPTH``."""
    value = json.loads(text, strict=False)
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        groups = (node.values() if isinstance(node, dict) else node for node in level)
        level = [child for group in groups for child in group if isinstance(child, dict | list)]
        if not level:
            return value
    raise RecursionError
