"""The language model in the workbench: which one is set up, asking it, and storing its answers.

Which one is set up is kept in the user's own folder, so no project can name one. Even then nothing
is sent but on a request that repeats the address which the page showed.
"""

from contextlib import suppress
from pathlib import Path

from gallae.app import responses as to
from gallae.app.classes import StaleView, class_label, successor
from gallae.app.labels import forget_answers
from gallae.app.models import ProjectModel
from gallae.app.tasks import WatchedWork, in_background
from gallae.features.encoders.encoder import cache_folder
from gallae.files.atomic import atomic_write
from gallae.files.project.history import Edit
from gallae.files.project.records import (
    ASKING,
    LANGUAGE_MODEL,
    ProjectContents,
    RowLabel,
    SettingRecord,
)
from gallae.files.project.store import Project
from gallae.jobs.assisting import ask_about
from gallae.jobs.job import Job
from gallae.jobs.project_answers import by_row, stored_answers
from gallae.llm.service import LanguageModel
from gallae.model.model import classifier_of
from gallae.report.assistance import accuracies, assistance_in_words
from gallae.runtime.errors import GallaeError, GallaeValueError
from gallae.runtime.messages import Message
from gallae.sheets.reading import project_sheet
from gallae.sheets.record import Author, Choice


def _service_file() -> Path:
    return cache_folder() / "language-model.json"


def saved_service() -> to.LlmService | None:
    with suppress(OSError, ValueError):
        return to.LlmService.model_validate_json(_service_file().read_bytes())
    return None


def save_service(given: to.LlmService, key: str) -> None:
    """The key goes to the system's key store or nowhere. An empty one leaves the store as it is."""
    model = LanguageModel.of(given.url, given.name, given.rows)
    if key.strip():
        model.store_key(key)
    _service_file().parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(_service_file()) as path:
        path.write_text(to.LlmService(**vars(model)).model_dump_json(), "utf-8")


def remove_service() -> None:
    service = saved_service()
    _service_file().unlink(missing_ok=True)
    if service is not None:
        with suppress(GallaeError):
            LanguageModel(service.url, service.name).store_key("")


def agreed_model(seen: to.LlmService | None) -> LanguageModel:
    """The language model that is set up, if it is the one that the page has ``seen``."""
    if seen is None or seen != saved_service():
        raise StaleView(
            Message("The language model's settings have changed, so nothing was sent. Try again.")
        )
    return LanguageModel.of(seen.url, seen.name, seen.rows)


class Assistant:
    """Asks about a project's rows in the background, so that labelling can go on meanwhile."""

    def __init__(self, project: Project) -> None:
        self._project, self.work = project, WatchedWork()
        self.work.finished.set()

    @property
    def asking(self) -> bool:
        return not self.work.finished.is_set()

    def plan(self, model: LanguageModel) -> list[str]:
        """What would be sent, and where."""
        contents = self._project.contents
        _check_askable(contents)
        said = [
            model.statement(min(model.rows, len(contents.rows)), len(contents.given)),
            Message("The classes' names and descriptions go with each."),
        ]
        if (earlier := contents.setting(ASKING, {}).get("model", model.name)) != model.name:
            said.append(Message("Its answers will replace those of {name}.", name=earlier))
        return list(said)

    def start(self, model: LanguageModel, tab: str) -> None:
        """A second click, or a second tab, joins the asking that is under way."""
        with self._project.unchanging():
            _check_askable(contents := self._project.contents)
            if not self.asking:
                work = self.work = WatchedWork()
                in_background(lambda: work.run(lambda: self._ask(contents, model, tab)))

    def stop(self) -> None:
        """The rounds that are finished are stored."""
        self.work.cancelled = True
        self.work.finished.wait(5)

    def view(self, model: ProjectModel | None, asking: bool) -> to.AssistanceView:
        work, contents = self.work, self._project.last_seen
        summary = model and classifier_of(model.model).training.llm
        return to.AssistanceView(
            service=saved_service(),
            asking=asking,
            doing=work.spending if asking else None,
            done=work.done if asking and work.spending else None,
            problems=[*work.warnings, *filter(None, [work.problem])],
            stored=ASKING in contents.settings,
            words=[*assistance_in_words(summary)] if summary else [],
            accuracies=[
                to.NamedAccuracy(name=name, **each)
                for name, each in (accuracies(summary) if summary else ())
            ],
        )

    def _ask(self, then: ProjectContents, model: LanguageModel, tab: str) -> None:
        sheet = project_sheet(self._project.name, then)
        job = Job.of(sheet, classes=sheet.classes or None)
        earlier = stored_answers(sheet, job.options)
        answers = ask_about(job.dataset(sheet, quietly=True), job.options, model, earlier)
        # A server that never answered must not cost the answers that an earlier one gave.
        if answers.labels and (earlier is None or answers.labels != earlier.labels):
            if earlier is not None and earlier.model == answers.model:
                answers.usage = {x: n + earlier.usage.get(x, 0) for x, n in answers.usage.items()}
            labels, asking = by_row(answers, then, job.options)
            with self._project.editing(tab) as edit:
                _put_answers(edit, then, labels)
                edit.put(SettingRecord(ASKING, asking))


def _check_askable(contents: ProjectContents) -> None:
    if len(contents.tree.themes if contents.several else contents.tree.leaves) < 2:
        raise GallaeValueError(
            Message("A language model needs two classes or more to choose from. Add them first.")
        )
    if len(contents.given) == len(contents.rows):
        raise GallaeValueError(Message("There is no blank row to ask the language model about."))


def _put_answers(edit: Edit, then: ProjectContents, labels: dict[int, list[str]]) -> None:
    """The project may have changed while the model was asked about it as it was ``then``."""
    now, tree = edit.start, then.tree
    if now.setting("coding", "one") != then.setting("coding", "one"):
        raise GallaeValueError(
            Message(
                "The way of labelling has changed since the language model was asked. Ask again."
            )
        )
    spell = tree.theme_label if then.several else lambda x: class_label(tree, x)
    numbers, count = {spell(x): successor(edit, x) for x in tree.paths}, 0
    forget_answers(edit)
    for row, names in labels.items():
        classes, at = list(dict.fromkeys(map(numbers.get, names))), now.rows.positions.get(row)
        if (
            None in classes
            or at is None
            or now.rows.texts[at] != then.rows.texts[then.rows.positions[row]]
        ):
            continue
        own = RowLabel(
            row, LANGUAGE_MODEL, [*filter(None, classes)], Author.MODEL, Choice.SUGGESTION
        )
        old = now.labels.get((row, LANGUAGE_MODEL))
        is_new = old is None or old.classes != own.classes
        edit.put(own._replace(version=edit.id) if is_new else old)
        count += is_new
    edit.about = {"kind": "answers", "count": count}
