"""What a model remembers of its training."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from gallae.runtime.messages import Message
from gallae.runtime.version import __version__


@dataclass(frozen=True)
class TrainingSummary:
    """Each field is JSON, and is stored under its own name in the model file's ``about``.

    A new field needs a default, which is what a file from an earlier release gets.
    """

    #: The number of labelled rows.
    rows: int
    #: The names of the sheet's columns, by role.
    columns: dict[str, Any]
    #: What ``Options.to_json`` gives.
    options: dict[str, Any]
    #: Each learner's ``name``, ``macro_f1`` and ``share`` of the blend.
    learners: list[dict[str, Any]]
    #: The version of Kiwi, if the model needs its morphemes.
    kiwi: str | None
    #: How rows were held out, in words.
    split: str
    #: The scores on the held-out rows. A model learnt from the classes' names has none.
    validation: dict[str, Any] | None
    #: The scores on a test file.
    test: dict[str, Any] | None = None
    #: For each label, its common words and pairs of words, with their numbers of rows.
    phrases: list[dict[str, Any]] | None = None
    #: How often each of the user's rules fired.
    rules: list[dict[str, Any]] = field(default_factory=list)
    #: What ``Forecast.to_json`` gives.
    forecast: dict[str, Any] | None = None
    #: How far the coders agree with each other and with the model, if several labelled a row.
    coders: dict[str, Any] | None = None
    #: What a language model was asked and how it did, if one helped.
    llm: dict[str, Any] | None = None
    #: The release that trained the model.
    gallae: str = __version__

    def to_json(self) -> dict[str, Any]:
        learners = [each | {"name": _english(each["name"])} for each in self.learners]
        return vars(self) | {"split": _english(self.split), "learners": learners}

    def wording(self) -> dict[str, Any]:
        """The templates of its names, so that a saved name can be shown in Korean."""
        names = [self.split, *(each["name"] for each in self.learners)]
        return {_english(name): _template(name) for name in names if isinstance(name, Message)}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any], wording: Mapping[str, Any]) -> "TrainingSummary":
        own = {each.name: saved[each.name] for each in fields(cls) if each.name in saved}
        worded = {name: _message(template) for name, template in wording.items()}
        own["split"] = worded.get(own["split"], own["split"])
        own["learners"] = [x | {"name": worded.get(x["name"], x["name"])} for x in own["learners"]]
        return cls(**own)


def _english(text: str) -> str:
    return str.__str__(text)


def _template(value: Any) -> Any:
    if not isinstance(value, Message):
        return value.item() if isinstance(value, np.generic) else value
    return [value.template, {name: _template(each) for name, each in value.values.items()}]


def _message(saved: Any) -> Any:
    if not isinstance(saved, list):
        return saved
    template, values = saved
    # A format such as {name:999999999} would fill the memory, so the file's own are left out.
    template = re.sub(r":[^{}]{6,}}", "}", template)
    return Message(template, **{name: _message(each) for name, each in values.items()})
