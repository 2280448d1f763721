"""The shapes that the OpenAPI schema describes."""

from typing import Any

from pydantic import BaseModel, Field

from gallae.model.explanation import Explanation
from gallae.server.limits import Limits

Label = str | int | float | bool


class Prediction(BaseModel):
    predicted: Label | list[Label] = Field(description="A list if rows have several labels.")
    confidence: float = Field(description="The calibrated probability of `predicted`.")
    needs_review: bool


class ExplainedPrediction(Prediction):
    explanation: Explanation | list[Explanation] = Field(
        description="A list, with one for each predicted label, if rows have several labels."
    )


class Predictions(BaseModel):
    model: str = Field(description="The fingerprint of the model that answered.")
    predictions: list[Prediction]


class ExplainedPredictions(BaseModel):
    model: str = Field(description="The fingerprint of the model that answered.")
    predictions: list[ExplainedPrediction]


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


def request_body(limits: Limits) -> dict[str, Any]:
    text = {"type": "string", "maxLength": limits.text_characters}
    schema = {
        "type": "object",
        "properties": {"texts": {"type": "array", "items": text, "maxItems": limits.batch_texts}},
        "required": ["texts"],
        "additionalProperties": False,
    }
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
