"""What the routes take and give. Refusals are for programs: they are in English, and never repeat
anything that the request held.
"""

import json
from dataclasses import dataclass
from typing import Any

from fastapi import HTTPException
from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic_core import from_json, to_json

from gallae.model.explanation import Explanation
from gallae.server.access import RequestLimits
from gallae.server.transport import json_bytes

Label = str | int | float | bool
_MISSING: Any = Field([], description="Columns that the model reads and the request lacks, if any.")
_SHAPE = 'Send a JSON object such as {"texts": ["first text", "second text"]}.'
_KEYS = {"texts", "columns", "top_k"}
# The most ranked labels in one answer, and the characters that take as long as one of them.
MOST_RANKED = 200_000
_RANK_SIZE = 10
# Explaining takes about this many times as long, and as if each text were this much longer.
_EXPLAINING, _EXPLANATION_SIZE = 10, 200


@dataclass(slots=True)
class CheckedRequest:
    """Its ``size`` is about the work that it takes, in characters."""

    texts: list[str]
    columns: dict[str, list[Any]]
    top_k: int | None
    explain: bool
    size: int

    def is_like(self, other: "CheckedRequest") -> bool:
        """Whether one call to the model can answer both."""
        return self.top_k == other.top_k and self.columns.keys() == other.columns.keys()


class ServedPrediction(BaseModel):
    predicted: Label | list[Label] = Field(description="A list if rows have several labels.")
    confidence: float = Field(description="The calibrated probability of `predicted`.")
    needs_review: bool

    model_config = ConfigDict(
        extra="allow",
        json_schema_extra={
            "description": "Levels add `predicted_<LEVEL>`, `confidence_<LEVEL>` and `sure_label`, "
            "rules add `rule`, and `top_k` adds `label_<RANK>` and `probability_<RANK>`."
        },
    )


# Generated clients know this shape by the name that it has in the schema.
PublishedPrediction: Any = create_model("Prediction", __base__=ServedPrediction)


class ExplainedPrediction(ServedPrediction):
    explanation: Explanation | list[Explanation] = Field(
        description="A list, with one for each predicted label, if rows have several labels."
    )


class Predictions(BaseModel):
    model: str = Field(description="The fingerprint of the model that answered.")
    predictions: list[PublishedPrediction]
    missing_columns: list[str] = _MISSING


class ExplainedPredictions(BaseModel):
    model: str = Field(description="The fingerprint of the model that answered.")
    predictions: list[ExplainedPrediction]
    missing_columns: list[str] = _MISSING


class Health(BaseModel):
    status: str
    model: str


class Refusal(BaseModel):
    detail: str


REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": Refusal, "description": description}
    for status, description in {
        400: "The body is not JSON.",
        401: "The server has a token, and the request lacks it.",
        408: "The body took too long to arrive.",
        413: "The body, the batch or a text is past its limit.",
        422: "The JSON has another shape.",
    }.items()
}


def request_body(limits: RequestLimits) -> dict[str, Any]:
    text = {"type": "string", "maxLength": limits.text_characters}
    cells = {"type": "array", "items": {"type": ["string", "number", "boolean", "null"]}}
    schema = {
        "type": "object",
        "properties": {
            "texts": {"type": "array", "items": text, "maxItems": limits.batch_texts},
            "columns": {"type": "object", "additionalProperties": cells},
            "top_k": {"type": ["integer", "null"], "minimum": 1},
        },
        "required": ["texts"],
        "additionalProperties": False,
    }
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def read_request(
    body: bytes, explain: bool, limits: RequestLimits, label_count: int
) -> CheckedRequest:
    found = _decode(body)
    if not (isinstance(found, dict) and "texts" in found and found.keys() <= _KEYS):
        raise HTTPException(
            422,
            f'The body must have the key "texts", and no other but "columns" and "top_k". {_SHAPE}',
        )
    texts = _checked_texts(found["texts"], limits)
    size = sum(map(len, texts))
    # An explanation is many times as large as its text.
    if explain and size > limits.text_characters:
        raise HTTPException(
            413,
            f"The texts have {size:,} characters together, and the limit for explaining is "
            f"{limits.text_characters:,}. Send them in several requests.",
        )
    if columns := _checked_columns(found["columns"], texts, limits) if "columns" in found else {}:
        size = len(body)
    if explain:
        size = _EXPLAINING * (size + _EXPLANATION_SIZE * len(texts))
    ranks = len(texts)
    if (top_k := found.get("top_k")) is not None:
        ranks += _count_ranks(top_k, len(texts), label_count)
    return CheckedRequest(texts, columns, top_k, explain, size + _RANK_SIZE * ranks)


def _decode(body: bytes) -> Any:
    try:
        return from_json(body, cache_strings=False)
    except ValueError:
        # Python's slower parser also takes UTF-16, a raw tab, and a lone surrogate as the library
        # does.
        try:
            return json.loads(body, strict=False)
        except (ValueError, RecursionError):
            raise HTTPException(400, f"The body is not JSON in UTF-8. {_SHAPE}") from None


def encode_answer(content: dict[str, Any]) -> bytes:
    try:
        return to_json(content, inf_nan_mode="null")
    except ValueError:
        # An explanation may quote a lone surrogate, which only Python's slower encoder can write.
        return json_bytes(content)


def _checked_texts(texts: Any, limits: RequestLimits) -> list[str]:
    if not isinstance(texts, list):
        raise HTTPException(422, f'"texts" is not a list. {_SHAPE}')
    if len(texts) > limits.batch_texts:
        raise HTTPException(
            413,
            f"There are {len(texts):,} texts, and the limit is {limits.batch_texts:,}. Send "
            "them in several requests.",
        )
    for number, text in enumerate(texts):
        if not isinstance(text, str):
            raise HTTPException(422, f'texts[{number}] is not a string. For no text, send "".')
        if len(text) > limits.text_characters:
            raise HTTPException(
                413,
                f"texts[{number}] has {len(text):,} characters, and the limit is "
                f"{limits.text_characters:,}. Split it into parts.",
            )
    return texts


def _checked_columns(columns: Any, texts: list[str], limits: RequestLimits) -> dict[str, Any]:
    def fits(cell: Any) -> bool:
        if isinstance(cell, str):
            return len(cell) <= limits.text_characters
        return cell is None or (isinstance(cell, int | float) and abs(cell) < 1e300)

    if not isinstance(columns, dict) or not all(
        isinstance(cells, list) and len(cells) == len(texts) and all(map(fits, cells))
        for cells in columns.values()
    ):
        raise HTTPException(
            422,
            '"columns" must give each name a list with a string, a finite number or null for each '
            'text, as in {"channel": ["app", null]}. A string has the same limit as a text.',
        )
    return columns


def _count_ranks(top_k: Any, rows: int, label_count: int) -> int:
    if type(top_k) is not int or top_k < 1:
        raise HTTPException(422, '"top_k" must be a whole number of 1 or more.')
    if (ranked := rows * min(top_k, label_count)) > MOST_RANKED:
        raise HTTPException(
            413,
            f"The answer would rank {ranked:,} labels, and the limit is {MOST_RANKED:,}. Lower "
            '"top_k", or send the texts in several requests.',
        )
    return ranked
