"""The user's projects, the uploads that are waiting to join one, and the work that is under way."""

import hashlib
import re
import secrets
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from importlib.resources import files
from itertools import count
from pathlib import Path

from gallae.app import responses as to
from gallae.app.drafts import Draft, DraftChoices, DraftTable, upload_tables
from gallae.app.importing import ReadingRoles, take_in
from gallae.app.scratch import file_name, on_disk
from gallae.app.tasks import TaskList, problem_of
from gallae.app.team.links import LinkStore
from gallae.app.workspace import Workspace
from gallae.files.atomic import patiently
from gallae.files.decoding import open_binary
from gallae.files.project.database import ENDING, is_project, summary
from gallae.files.project.records import blob_name
from gallae.files.project.store import Project
from gallae.runtime.errors import GallaeError, GallaeValueError
from gallae.runtime.messages import Message

UPLOAD_BYTES = 100_000_000
_DRAFTS, _OPEN = 3, 4


class ProjectFolder:
    """New projects go into ``folder``. ``start`` is the screen that the page opens at."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.tasks = folder, TaskList()
        self.start: str | None = None
        self.links = LinkStore(folder)
        #: Where coders' links lead, while the workbench is shared.
        self.shared_at: str | None = None
        self._elsewhere: list[Path] = []
        self._drafts: dict[str, Draft] = {}
        self._open: dict[str, Workspace] = {}
        self._lock = threading.RLock()

    def begin_with(self, paths: Sequence[Path]) -> None:
        """Start at a project, at the one that holds these very files, or at the files' columns."""
        for path in (projects := list(filter(is_project, paths))):
            summary(path)
            self._elsewhere.append(path.resolve())
            self.start = f"{_key(path)}/label"
        if others := [path for path in paths if path not in projects]:
            sent = self.upload(_named_contents(others))
            known, draft = sent.known, sent.draft
            self.start = f"{known.id}/label" if known else f"new/columns?draft={draft}"

    def close(self) -> None:
        self.tasks.stop()
        with self._lock:
            while self._open:
                self._open.popitem()[1].close()

    def home(self) -> to.Home:
        links = [_link(key, path)[0] for key, path in self._paths().items()]
        return to.Home(
            projects=links, start=self.start, folder=str(self.folder), limit=UPLOAD_BYTES
        )

    @property
    def workspaces(self) -> list[Workspace]:
        """Those that are open."""
        with self._lock:
            return list(self._open.values())

    def has(self, key: str) -> bool:
        return key in self._open or key in self._paths()

    def workspace(self, key: str) -> Workspace:
        """Only the latest few stay open, since each holds its texts and a model in memory."""
        with self._lock:
            if (workspace := self._open.pop(key, None)) is None:
                workspace = Workspace(Project(self._path(key)))
            self._open[key] = workspace
            if len(self._open) > _OPEN:
                self._open.pop(next(iter(self._open))).close()
            return workspace

    def rename(self, key: str, name: str) -> None:
        if not (stem := re.sub(r"[/\\]", "_", name).strip(" .")):
            raise GallaeValueError(Message("A project's name needs more than dots and spaces."))
        with self._lock:
            path = self._path(key)
            target = path.with_name(file_name(stem + ENDING))
            if target.exists() and not target.samefile(path):
                raise GallaeValueError(
                    Message("There is a project named {name!r} already.", name=name)
                )
            self._move(key, target)
            self._elsewhere.append(target.resolve())

    def copy(self, key: str) -> None:
        with self._lock, closing(Project(self._path(key), read_only=True)) as project:
            project.copy_to(self._free_path(self.folder, project.name))

    def delete(self, key: str) -> None:
        """The file is only moved, so that a slip loses nothing."""
        with self._lock:
            path = self._path(key)
            self._move(key, self._free_path(path.parent / "deleted", path.stem))
            self.links.revoke(key)

    def upload(
        self, named: list[tuple[str, bytes]], project: str | None = None, zone: str | None = None
    ) -> to.Uploaded:
        if len(named) == 1 and named[0][0].endswith(ENDING):
            with on_disk(*named[0]) as path, closing(Project(path, read_only=True)) as sent:
                sent.copy_to(target := self._free_path(self.folder, sent.name))
            return to.Uploaded(draft=None, known=_link(_key(target), target)[0])
        tables = upload_tables(named, zone)
        digests = {blob_name(content) for content in {table.content for table in tables}}
        others = (_link(*each) for each in self._paths().items() if project is None)
        known = next((link for link, held in others if digests <= held), None)
        return to.Uploaded(draft=self._wait(Draft(tables, project)), known=known)

    def example(self) -> to.Uploaded:
        example = files("gallae.app").joinpath("example", "tickets_ko.xlsx")
        return self.upload([(example.name, example.read_bytes())])

    def reread(self, key: str, number: int) -> to.Uploaded:
        project = self.workspace(key).project
        if (file := project.contents.files.get(number)) is None:
            raise GallaeValueError(
                Message("That file is no longer in the project. Reload the page.")
            )
        table = DraftTable(file.name, project.blob(file.content), ReadingRoles(**file.roles))
        return to.Uploaded(draft=self._wait(Draft([table], key, file)))

    def preview(self, key: str, choices: DraftChoices) -> to.DraftView:
        draft = self._draft(key)
        contents = self.workspace(draft.project).project.contents if draft.project else None
        return draft.choose(choices, contents)

    def accept(self, key: str, tab: str) -> to.Imported:
        """Put a draft into its project, or into a new one, and say where the page goes next."""
        draft, effects = self._draft(key), []

        def fill(project: Project) -> None:
            with project.editing(tab) as edit:
                effects.append(take_in(edit, draft.ready, draft.file, draft.as_new))

        with draft.lock:
            # A second click waits here, and then finds that the draft is gone.
            self._draft(key)
            if (name := draft.project) is not None:
                fill(self.workspace(name).project)
            else:
                with self._lock:
                    path = self._free_path(self.folder, Path(draft.ready[0].name).stem)
                    Project.create(path, fill)
                name = _key(path)
            self._drafts.pop(key, None)
        if self.start == f"new/columns?draft={key}":
            self.start = f"{name}/label"
        contents = self.workspace(name).project.contents
        has_classes = len(contents.tree.leaves) > 1
        if draft.project is not None:
            screen = "export" if draft.file is None and has_classes else "files"
        else:
            screen = (
                "check" if has_classes and len(contents.given) == len(contents.rows) else "classes"
            )
        return to.Imported(project=name, screen=screen, effects=effects[0])

    def _wait(self, draft: Draft) -> str:
        key = secrets.token_hex(8)
        with self._lock:
            self._drafts = dict(list(self._drafts.items())[1 - _DRAFTS :]) | {key: draft}
        return key

    def _draft(self, key: str) -> Draft:
        if (draft := self._drafts.get(key)) is None:
            raise GallaeValueError(Message("That file is no longer waiting. Choose it again."))
        return draft

    def _paths(self) -> dict[str, Path]:
        """The latest first."""
        found = filter(Path.is_file, [*self._elsewhere, *self.folder.glob(f"*{ENDING}")])
        return {_key(path): path for path in sorted(found, key=lambda path: -path.stat().st_mtime)}

    def _path(self, key: str) -> Path:
        if (path := self._paths().get(key)) is None:
            raise GallaeValueError(
                Message(
                    "That project is not in {folder}. If you keep it elsewhere, open its file "
                    "again.",
                    folder=self.folder,
                )
            )
        return path

    def _move(self, key: str, target: Path) -> None:
        path = self._path(key)
        if (workspace := self._open.pop(key, None)) is not None:
            workspace.close()
        # Opening the project rolls back a journal that a kill left, which would not move with it.
        with suppress(GallaeError):
            summary(path)
        patiently(lambda: path.rename(target))

    @staticmethod
    def _free_path(folder: Path, stem: str) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        names = (f"{stem} ({n})" if n > 1 else stem for n in count(1))
        return next(path for name in names if not (path := folder / f"{name}{ENDING}").exists())


def check_upload(size: int) -> None:
    if size > UPLOAD_BYTES:
        raise GallaeValueError(
            Message(
                "The workbench takes files of up to {limit:,.0f} MB. Split this one, or use the "
                "gallae fill command.",
                limit=UPLOAD_BYTES / 1e6,
            )
        )


def _named_contents(paths: Sequence[Path]) -> list[tuple[str, bytes]]:
    """Files, and those in folders, as a browser would send them."""
    found = [
        (each, each.absolute().relative_to(path.absolute().parent).as_posix())
        for path in paths
        for each in (sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path])
    ]
    check_upload(sum(each.stat().st_size for each, _ in found if each.exists()))
    named = []
    for each, name in found:
        with open_binary(each) as file:
            named.append((name, file.read(UPLOAD_BYTES)))
    return named


def _key(path: Path) -> str:
    """A project's name in addresses, which outlives a restart and a new name.

    A new project under an old one's name gets another, so that a forgotten tab can't write to it.
    """
    identity = path.resolve().parent / str(path.stat().st_ino or path.name)
    return hashlib.sha256(bytes(identity)).hexdigest()[:12]


def _link(key: str, path: Path) -> tuple[to.ProjectLink, set[str]]:
    """A project as the start screen lists it, and its files' digests."""
    try:
        rows, labelled, digests = summary(path)
    except GallaeError as error:
        return to.ProjectLink(id=key, name=path.name, problem=problem_of(error)), set()
    name, changed = path.name.removesuffix(ENDING), path.stat().st_mtime
    return to.ProjectLink(id=key, name=name, rows=rows, labelled=labelled, changed=changed), digests
