"""What the routes answer. ``tools/page_types.py`` gives the page's scripts the same types."""

import itertools
import re
import time
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from gallae.app.scratch import without_scratch_paths
from gallae.files.tables.cells import encodable
from gallae.llm.service import MOST_ROWS
from gallae.runtime.messages import localized
from gallae.sheets.record import Choice

_FLAG = re.compile(r"(?<![\w-])--[a-z]")
_SENTENCE_END = re.compile(r"(?<=[.?])\s+")
#: Numbers the states in their order, across restarts too. The clock alone won't do, since on
#: Windows it moves only every 16 ms.
TICKS = itertools.count(time.time_ns() // 1000)


def for_page(message: Any) -> str:
    """A message in the page's language, without its advice to users of the command line."""
    sentences = _SENTENCE_END.split(without_scratch_paths(localized(message)))
    plain = " ".join(each for each in sentences if not _FLAG.search(each))
    return encodable(plain or _FLAG.sub(lambda flag: flag[0][2:], sentences[0]))


Said = Annotated[str, BeforeValidator(for_page)]
UserText = Annotated[str, AfterValidator(encodable)]
LocalizedText = Annotated[str, BeforeValidator(lambda said: localized(said))]
Role = Literal["", "text", "label", "time", "use"]
#: What a row takes: one class, several themes, or several themes that each have a tone.
Coding = Literal["one", "themes", "tones"]


class ProjectLink(BaseModel):
    id: str
    name: UserText
    rows: int = 0
    labelled: int = 0
    changed: float = 0
    problem: Said | None = None


class Home(BaseModel):
    """``start`` is the screen to open at, and ``limit`` the size of an upload in bytes."""

    projects: list[ProjectLink]
    start: str | None
    folder: UserText
    limit: int


class Uploaded(BaseModel):
    """``known`` is a project that holds this very file, or that this file is."""

    draft: str | None
    known: ProjectLink | None = None


class PartView(BaseModel):
    name: str
    sheet: str | None
    included: bool
    rows: int
    problem: Said | None


class ColumnView(BaseModel):
    name: UserText
    role: Role
    cells: list[UserText]


class ImportEffects(BaseModel):
    """What adding a file does. ``matched`` rows are in the project already.

    ``outdated`` labels were changed here since the file had them, and ``dropped`` ones name a
    deleted class. Neither kind is taken. The file's coders differ on the ``disputed`` rows.
    """

    added: int = 0
    labelled: int = 0
    matched: int = 0
    updated: int = 0
    outdated: int = 0
    dropped: int = 0
    disputed: int = 0
    new_classes: list[str] = []


class DraftView(BaseModel):
    """An upload's tables, and the columns of the one that is ``shown``."""

    parts: list[PartView]
    shown: int
    columns: list[ColumnView]
    #: Columns that may hold the labels, of which the user must pick one or none.
    candidates: list[str]
    #: The day that an ambiguous date means in each order of year, month and day.
    date_orders: dict[str, str]
    date_order: str | None
    is_plain_text: bool
    encoding: str | None
    separator: str | None
    rereading: bool
    as_new: bool
    problem: Said | None
    effects: ImportEffects | None
    cautions: list[Said]
    notes: list[Said]


class Imported(BaseModel):
    project: str
    screen: str
    effects: ImportEffects


class DownloadName(BaseModel):
    name: str


class TopicView(BaseModel):
    """``blank`` counts its rows that have no label, and ``made`` is the class that it became."""

    name: str
    blank: int
    made: int | None


class TrendView(BaseModel):
    """``titles`` says what each part of a number's key means. ``by`` is among the ``columns``."""

    id: str
    html: UserText
    titles: dict[str, Annotated[str, BeforeValidator(localized)]]
    unit: str | None
    columns: list[str]
    by: list[str]
    #: The columns that hold scores, such as stars.
    scores: list[str]
    topics: list[TopicView]


class TaskStarted(BaseModel):
    task: str


class TaskView(BaseModel):
    finished: bool
    cancelled: bool
    doing: Said | None
    done: float | None
    problem: Said | None
    warnings: list[Said]
    result: Uploaded | DraftView | Imported | DownloadName | TrendView | None


class FileView(BaseModel):
    id: int
    name: str
    sheet: str | None
    #: The id of the first sheet of the same file.
    book: int
    rows: int
    labelled: int
    text: list[str]
    label: list[str]
    use: list[str]
    time: str | None


class ClassView(BaseModel):
    """``own`` counts the rows of the class itself, and ``total`` those under it too."""

    id: int
    parent: int | None
    name: str
    label: str
    description: str
    depth: int
    leaf: bool
    own: int
    total: int
    version: int
    #: With several themes a row: whether it is one, or else which tone it is of its parent.
    theme: bool
    tone: int | None


class ChangeView(BaseModel):
    """``tab`` made it."""

    id: int
    tab: str
    kind: str
    name: str | None = None
    into: str | None = None
    count: int = 0
    row: int | None = None
    choice: Choice | None = None


class EstimateView(BaseModel):
    accuracy: float
    low: float
    high: float
    basis: str
    #: A sentence that says which rows it rests on.
    source: Said


class ModelView(BaseModel):
    """``estimate`` is about the blank rows. Without one, ``withheld`` says why."""

    id: int
    labels: int
    pinned: bool
    validated: bool
    #: Whether the scores on the labelled rows may be far from those on the blank ones.
    skewed: bool
    #: Whether every row has this model's guess yet.
    guessed: bool
    estimate: EstimateView | None
    withheld: Said | None
    rows_wanted: int
    advice: Said
    #: Whether more labels would no longer pay.
    enough: bool


class LearningView(BaseModel):
    busy: bool
    paused: bool
    problem: Said | None


class LlmService(BaseModel):
    """A language model, and the most rows that it is asked about at a time."""

    url: UserText = Field(max_length=2000, pattern=r"\S")
    name: UserText = Field(max_length=200, pattern=r"\S")
    rows: int = Field(ge=1, le=MOST_ROWS)


class LlmSettings(BaseModel):
    service: LlmService | None


class LlmPlan(BaseModel):
    sentences: list[LocalizedText]


class NamedAccuracy(BaseModel):
    name: LocalizedText
    accuracy: float
    low: float
    high: float


class AssistanceView(BaseModel):
    """``words`` and ``accuracies`` are of the model in use, and ``problems`` of the last asking."""

    service: LlmService | None
    asking: bool
    doing: Said | None
    done: float | None
    problems: list[Said]
    #: Whether the project holds any answers.
    stored: bool
    words: list[Said]
    accuracies: list[NamedAccuracy]


class RowView(BaseModel):
    id: int
    number: int
    #: The row's file and sheet, where the project has several.
    place: str | None
    text: UserText
    label: int | None
    version: int
    skipped: bool = False
    #: All of the row's classes, and of its guess's. ``label`` and ``guess`` are -1 for none.
    labels: list[int] = []
    guessed: list[int] = []
    guess: int | None = None
    confidence: float = 0
    unfamiliar: bool = False
    #: The classes that a language model named, and those of unknown author in the row's file.
    answered: Sequence[int] | None = None
    unclaimed: Sequence[int] | None = None


class ProjectState(BaseModel):
    """``tick`` lets the page ignore a state that a newer one has overtaken.

    ``change`` is the project's latest, ``own_change`` the asking tab's, and ``own_label`` the
    latest that the tab made to a single row.
    """

    tick: int
    name: UserText
    path: UserText
    rows: int
    labelled: int
    skipped: int
    disputed: int
    files: list[FileView]
    classes: list[ClassView]
    coding: Coding
    none_class: int | None
    groups: int
    recent: list[RowView]
    change: ChangeView | None
    own_change: ChangeView | None
    own_label: ChangeView | None
    goal: float
    model: ModelView | None
    curve: list[tuple[int, float]]
    learning: LearningView
    assistance: AssistanceView
    new_topics: list[str]


class ClassChance(BaseModel):
    id: int
    confidence: float


class WordShare(BaseModel):
    source: str
    text: UserText
    start: int
    end: int
    share: float


class Card(RowView):
    """A row to label. One that was drawn at random has no guesses, which could sway its label."""

    choice: Choice
    left_out: int
    clues: list[UserText]
    guesses: list[ClassChance] = []
    parts: list[WordShare] = []


class Updated(BaseModel):
    """``change`` is what the request did, if it did anything."""

    state: ProjectState
    change: ChangeView | None = None
    card: Card | None = None


class RowPage(BaseModel):
    """``digest`` stands for all the rows that were found, with the versions of their labels."""

    count: int
    labelled: int
    digest: str
    rows: list[RowView]


class GroupView(BaseModel):
    id: int
    name: str
    wanted: bool
    size: int
    phrases: list[str]
    examples: list[RowView]
    ticked: list[int]
    #: The name that a language model proposed, and its description.
    proposal: tuple[str, str] | None


class GroupsView(BaseModel):
    parent: int | None
    groups: list[GroupView]


class GoalView(BaseModel):
    """``review`` counts the blank rows that are left to a person, once all have a guess."""

    goal: float
    accuracy: float | None
    met: bool
    review: int | None


class ConfusedPair(BaseModel):
    label: int
    guess: int
    count: int


class ClassRecall(BaseModel):
    label: int
    found: float


class StoredModelView(BaseModel):
    id: int
    created: float
    labels: int
    accuracy: float | None


class LevelScore(BaseModel):
    name: UserText
    accuracy: float


class CheckView(BaseModel):
    """``held_out`` is the score on the labelled rows, if no row is blank and those can speak."""

    held_out: float | None
    top_level: LevelScore | None
    goals: list[GoalView]
    review: int | None
    doubtful: int
    pairs: list[ConfusedPair]
    classes: list[ClassRecall]
    warnings: list[Said]
    models: list[StoredModelView]


class TriedText(BaseModel):
    """``answer`` is a row of ``answer_columns``, as the server's page gets it."""

    answer: dict[str, Any]


class CommandLines(BaseModel):
    commands: list[UserText]


class Proof(BaseModel):
    proof: str
