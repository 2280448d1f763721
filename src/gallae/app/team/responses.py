"""What the routes for a team answer: the owner's, and those of the coders' server."""

from pydantic import BaseModel

from gallae.app.responses import Coding, LocalizedText, RowView, Said, UserText


class PersonView(BaseModel):
    """``agreement`` is with the other coders of their rows."""

    name: str
    linked: bool
    labelled: int
    skipped: int
    agreement: float | None


class AgreementView(BaseModel):
    share: float
    alpha: float | None
    words: list[Said]
    confusions: list[tuple[list[LocalizedText], int]]


class CaseView(RowView):
    """A row that is in dispute or flagged, with each coder's classes and note."""

    votes: dict[str, list[int]]
    notes: dict[str, str]


class TeamView(BaseModel):
    """``origin`` is where links lead, if the workbench is shared. ``cases`` are the first few."""

    origin: str | None
    overlap: float
    people: list[PersonView]
    agreement: AgreementView | None
    disputed: int
    flagged: int
    cases: list[CaseView]


class Invitation(BaseModel):
    name: str
    link: str


class CodedClass(BaseModel):
    id: int
    name: str
    label: str
    description: str
    leaf: bool
    parent: int | None
    theme: bool
    tone: int | None


class CoderRow(BaseModel):
    """A row with what one coder made of it. The ``ticket`` shows that it was dealt to them."""

    id: int
    ticket: str
    number: int
    text: UserText
    left_out: int
    classes: list[int] | None
    skipped: bool
    note: str


class CoderState(BaseModel):
    """All that a coder learns of the others' work is how many rows are ``labelled``."""

    tick: int
    project: UserText
    name: str
    rows: int
    labelled: int
    own: int
    coding: Coding
    classes: list[CodedClass]
    recent: list[CoderRow]


class CoderUpdate(BaseModel):
    state: CoderState
    card: CoderRow | None
