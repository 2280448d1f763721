"""What the routes take and give. Refusals are for programs: they are in English, and never repeat
anything that the request held.
"""

from typing import Any

from fastapi import HTTPException, Request
from pydantic import BaseModel, ConfigDict, Field, create_model

from gallae.files.decoding import parse_json
from gallae.model.explanation import Explanation
from gallae.server.access import RequestLimits
from gallae.server.transport import read_body

Label = str | int | float | bool
_MISSING: Any = Field([], description="Columns that the model reads and the request lacks, if any.")
_SHAPE = 'Send a JSON object such as {"texts": ["first text", "second text"]}.'


class ServedPrediction(BaseModel):
    predicted: Label | list[Label] = Field(description="A list if rows have several labels.")
    confidence: float = Field(description="The calibrated probability of `predicted`.")
    needs_review: bool

    model_config = ConfigDict(
        extra="allow",
        json_schema_extra={
            "description": "Levels add `predicted_<LEVEL>`, `confidence_<LEVEL>` and `sure_label`, "
            "and rules add `rule`."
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
        },
        "required": ["texts"],
        "additionalProperties": False,
    }
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


async def read_rows(request: Request, limits: RequestLimits) -> tuple[list[str], dict[str, Any]]:
    """The texts, and a value for each in any other columns."""
    body = await read_body(request, limits.body_bytes, limits.body_seconds)
    try:
        # Python's parser carries a lone surrogate, as the library does. Pydantic's refuses it.
        found = parse_json(body)
    except (ValueError, RecursionError):
        raise HTTPException(400, f"The body is not JSON in UTF-8. {_SHAPE}") from None
    if not isinstance(found, dict) or found.keys() - {"columns"} != {"texts"}:
        raise HTTPException(
            422, f'The body must have the key "texts", and no other but "columns". {_SHAPE}'
        )
    if not isinstance(texts := found["texts"], list):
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
    return texts, _checked_columns(found.get("columns", {}), len(texts), limits)


def _checked_columns(columns: Any, rows: int, limits: RequestLimits) -> dict[str, Any]:
    def fits(cell: Any) -> bool:
        if isinstance(cell, str):
            return len(cell) <= limits.text_characters
        return cell is None or (isinstance(cell, int | float) and abs(cell) < 1e300)

    if not isinstance(columns, dict) or not all(
        isinstance(cells, list) and len(cells) == rows and all(map(fits, cells))
        for cells in columns.values()
    ):
        raise HTTPException(
            422,
            '"columns" must give each name a list with a string, a finite number or null for each '
            'text, as in {"channel": ["app", null]}. A string has the same limit as a text.',
        )
    return columns


def check_explainable(texts: list[str], limits: RequestLimits) -> None:
    """An explanation is many times as large as its text."""
    if (total := sum(map(len, texts))) > limits.text_characters:
        raise HTTPException(
            413,
            f"The texts have {total:,} characters together, and the limit for explaining is "
            f"{limits.text_characters:,}. Send them in several requests.",
        )
