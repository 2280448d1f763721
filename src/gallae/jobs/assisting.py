"""A language model's help: say what will be sent, ask, and train on its weighed answers.

Requests are made only where a ``LanguageModel`` is given. Answers that were kept need no server.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from gallae.llm.service import LanguageModel
from gallae.runtime.messages import Message
from gallae.runtime.reporter import check_cancelled, collecting_notes, warn
from gallae.training.dataset import Dataset
from gallae.training.options import Options
from gallae.training.run import train_model

if TYPE_CHECKING:
    from gallae.exploration.grouping import Discovery
    from gallae.llm.answers import LlmAnswers
    from gallae.llm.pool import RowPool
    from gallae.llm.teaching import Assistance

_FLAGS = "llm", "llm_model", "llm_rows"


def with_language_model(given: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords for ``Job.of``, in which the three flags have become one checked ``llm``."""
    values = [given.get(name) for name in _FLAGS]
    rest = {name: value for name, value in given.items() if name not in _FLAGS}
    return rest if values == [None] * 3 else rest | {"llm": LanguageModel.of(*values)}


def train_assisted(
    dataset: Dataset, options: Options, model: LanguageModel | None, answers: "LlmAnswers | None"
) -> "Assistance":
    """Train on people's labels, and then with the ``answers``, which a ``model`` first adds to."""
    from gallae.llm.pool import RowPool
    from gallae.llm.teaching import Teaching

    with collecting_notes(warnings=True) as said:
        alone = train_model(dataset, options)
    pool = RowPool.of(alone, model.rows if model else 0, answers)
    answers = _ask(pool, model, answers) if model else answers
    assert answers is not None
    check_cancelled()
    assistance = Teaching(pool, answers).run()
    if assistance.used and assistance.run.model.validation is None:
        # What was said of the model that had only a few labels or names no longer holds.
        said = [
            Message(
                "Nothing was validated: this model learnt from a language model's answers, which "
                "nobody has checked. For a score, label the rows that gallae sample draws, and run "
                "this again."
            )
        ]
    for message in said:
        warn(message)
    return assistance


def ask_about(
    dataset: Dataset, options: Options, model: LanguageModel, earlier: "LlmAnswers | None" = None
) -> "LlmAnswers":
    """Only ask, about rows that the ``earlier`` answers lack. If cancelled, give those so far."""
    from gallae.llm.pool import RowPool

    with collecting_notes(warnings=True):
        alone = train_model(dataset, options)
    return _ask(RowPool.of(alone, model.rows, earlier), model, earlier)


def _ask(pool: "RowPool", model: LanguageModel, earlier: "LlmAnswers | None") -> "LlmAnswers":
    from gallae.llm.asking import Interview
    from gallae.llm.chat import Chat

    with Chat(model) as chat:
        return Interview(pool, chat, earlier).run()


def propose_names(
    found: "Discovery", masked: "Discovery", model: LanguageModel, lang: str
) -> "Discovery":
    """The groups with the model's ``proposals``, for which it sees only their ``masked`` form."""
    from gallae.llm.chat import Chat
    from gallae.llm.naming import with_proposals

    with Chat(model) as chat:
        return with_proposals(found, masked, chat, lang)
