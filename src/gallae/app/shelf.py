"""The user's projects, the files waiting to join one, and the work that is under way."""

import hashlib
import secrets
import threading
from contextlib import closing, suppress
from importlib.resources import files
from itertools import count
from pathlib import Path
from typing import Any

from gallae.app.project import ENDING, Project, is_project
from gallae.app.sheets import ColumnRoles, Draft, file_name, import_rows
from gallae.app.tasks import TaskList, problem_of
from gallae.app.workspace import Workspace
from gallae.files.decoding import open_binary
from gallae.runtime.errors import GallaeError, GallaeValueError
from gallae.runtime.messages import Message

UPLOAD_BYTES = 100_000_000
_DRAFTS, _OPEN = 3, 4


class ProjectShelf:
    """New projects go into ``folder``. ``start`` is the screen that the page opens at."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.tasks = folder, TaskList()
        self.start: str | None = None
        self._elsewhere: list[Path] = []
        self._drafts: dict[str, Draft] = {}
        self._open: dict[str, Workspace] = {}
        self._lock = threading.RLock()

    def begin_with(self, path: Path) -> None:
        """Start at a project, at the one that holds this very file, or at the file's columns."""
        if is_project(path):
            Project(path).close()
            self._elsewhere.append(path.resolve())
            self.start = f"{_key(path)}/label"
            return
        with open_binary(path) as file:
            content = file.read(UPLOAD_BYTES + 1)
        check_upload(len(content))
        holding = "SELECT 1 FROM files WHERE sha256 = ?", hashlib.sha256(content).hexdigest()
        for key, known in self._paths().items():
            with suppress(GallaeError), closing(Project(known)) as project:
                if project.value(*holding):
                    self.start = f"{key}/label"
                    return
        self.start = f"columns/{self.add_draft(path.name, content)}"

    def close(self) -> None:
        self.tasks.stop()
        with self._lock:
            while self._open:
                self._open.popitem()[1].close()

    def _paths(self) -> dict[str, Path]:
        """The latest first."""
        found = filter(Path.is_file, [*self._elsewhere, *self.folder.glob(f"*{ENDING}")])
        return {_key(path): path for path in sorted(found, key=lambda path: -path.stat().st_mtime)}

    def listing(self) -> list[dict[str, Any]]:
        return [{"id": key} | _summary(path) for key, path in self._paths().items()]

    def workspace(self, key: str) -> Workspace:
        """Only the latest few stay open, since each holds its texts and a model in memory."""
        with self._lock:
            if (workspace := self._open.pop(key, None)) is None:
                if (path := self._paths().get(key)) is None:
                    raise GallaeValueError(
                        Message("That project is not in {folder}.", folder=self.folder)
                    )
                workspace = Workspace(Project(path))
            self._open[key] = workspace
            if len(self._open) > _OPEN:
                self._open.pop(next(iter(self._open))).close()
            return workspace

    def add_draft(
        self, name: str, content: bytes, project: str | None = None, file: int | None = None
    ) -> str:
        if name.endswith(ENDING):
            raise GallaeValueError(
                Message(
                    "{name} is a project. To open it, put it into {folder}.",
                    name=file_name(name),
                    folder=self.folder,
                )
            )
        draft, key = Draft(file_name(name), content, project, file), secrets.token_hex(8)
        for known in self.workspace(project).project.files() if project else ():
            if file in (None, known["id"]):
                draft.earlier = ColumnRoles(**known["columns"])
        if project and file is None:
            draft.known = frozenset(self.workspace(project).project.rows.texts)
        with self._lock:
            self._drafts = dict(list(self._drafts.items())[1 - _DRAFTS :]) | {key: draft}
        return key

    def add_example(self) -> str:
        example = files("gallae.app").joinpath("example", "tickets_ko.xlsx")
        return self.add_draft(example.name, example.read_bytes())

    def draft(self, key: str) -> Draft:
        if (draft := self._drafts.get(key)) is None:
            raise GallaeValueError(Message("That file is no longer waiting. Choose it again."))
        return draft

    def accept(self, key: str, roles: ColumnRoles) -> dict[str, str]:
        """Put a draft into its project, or into a new one, and say where the page goes next."""
        draft = self.draft(key)
        read = draft.read(roles)
        with self._lock:
            # Taking it first keeps a second click from adding the rows twice.
            self.draft(key)
            del self._drafts[key]
        try:
            if draft.project is None:
                name = self._create(draft, read)
            else:
                import_rows(self.workspace(name := draft.project).project, draft, read)
        except BaseException:
            self._drafts[key] = draft
            raise
        workspace = self.workspace(name)
        workspace.changed(at_once=True)
        if self.start == f"columns/{key}":
            self.start = f"{name}/label"
        state = workspace.state()
        if draft.project is not None:
            screen = "export" if draft.file is None and state["classes"] else "files"
        else:
            screen = "check" if state["labelled"] >= state["rows"] else "classes"
        return {"project": name, "screen": screen}

    def _create(self, draft: Draft, read: Any) -> str:
        self.folder.mkdir(parents=True, exist_ok=True)
        stem = Path(draft.name).stem
        with self._lock:
            names = (f"{stem} ({n})" if n > 1 else stem for n in count(1))
            paths = (self.folder / f"{name}{ENDING}" for name in names)
            path = next(path for path in paths if not path.exists())
            Project.create(path, lambda project: import_rows(project, draft, read))
        return _key(path)


def check_upload(size: int) -> None:
    if size > UPLOAD_BYTES:
        raise GallaeValueError(
            Message(
                "The workbench takes files of up to {limit:,.0f} MB. Split this one, or use the "
                "gallae fill command.",
                limit=UPLOAD_BYTES / 1e6,
            )
        )


def _key(path: Path) -> str:
    """A project's name in addresses. It is the same after a restart, and is never a path."""
    return hashlib.sha256(bytes(path.resolve())).hexdigest()[:12]


def _summary(path: Path) -> dict[str, Any]:
    try:
        with closing(Project(path)) as project:
            return {
                "name": project.name,
                "rows": project.value("SELECT count(*) FROM rows WHERE text != ''"),
                "labelled": project.value("SELECT count(class) FROM labels"),
                "changed": path.stat().st_mtime,
            }
    except GallaeError as error:
        return {"name": path.name, "problem": problem_of(error)}
