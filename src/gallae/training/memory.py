"""Whether a training run will fit in memory, and how large its shards may be if it won't."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import psutil

from gallae.features.ngrams import PAIR_REACH, WORD_UNITS
from gallae.files.atomic import as_path
from gallae.files.tables.cells import cell_text
from gallae.files.tables.reading import expand_sources
from gallae.files.tables.table import Batch
from gallae.model.views import LINGUISTIC, View
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message
from gallae.runtime.threads import thread_count
from gallae.text.normalize import normalize
from gallae.training.dataset import Dataset
from gallae.training.learners.choice import choose_plan
from gallae.training.options import Options
from gallae.training.recipe import Profile, Recipe

# The interpreter with its libraries, and the compiler on a first run.
_BASE_BYTES = 400_000_000
_KIWI_BYTES = 700_000_000
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?) *(?:([kmgt])(i?)b?|b?)", re.IGNORECASE)
# Files that are smaller than the limit by this factor can be read without a look at them.
_SAFE_FACTOR = 300
# A workbook or a JSON file is read whole, and takes about this many times its size.
_WHOLE = {".xlsx": 40, ".xlsm": 40, ".xls": 10, ".json": 10}
_TEST_FACTOR = 20


def parse_size(size: str | int | None) -> int | None:
    """Bytes, from a number or from text such as ``2GB`` or ``1.5GiB``."""
    if size is None:
        return None
    if not (found := _SIZE.fullmatch(str(size).strip())) or not float(found[1]):
        raise GallaeValueError(
            Message("--memory is {size!r}. Give a size such as 2GB or 800MB.", size=size)
        )
    power = " kmgt".index((found[2] or " ").lower())
    return int(float(found[1]) * (1024 if found[3] else 1000) ** power)


def size_text(size: float) -> str:
    if size < 1e6:
        return Message("{size:,.0f} bytes", size=size)
    return f"{size / 1e9:,.1f}GB" if size >= 1e9 else f"{size / 1e6:.0f}MB"


def available_memory() -> int:
    """What this process could hold in all, on the machine and in its container."""
    sizes = [psutil.virtual_memory().available + psutil.Process().memory_info().rss]
    for path in map(Path, _CONTAINER_LIMITS):
        if path.is_file() and (text := path.read_text("ascii").strip()).isdigit():
            sizes.append(int(text))
    return min(sizes)


def base_bytes(options: Options) -> int:
    """What a run takes before it holds any row."""
    asked = options.settings.get("analyzer")
    analyzers = asked if isinstance(asked, list | tuple) else [asked]
    filtered = asked is None and options.settings.get("stop_words") is not None
    analysed = filtered or options.settings.get("pos") or any(x in LINGUISTIC for x in analyzers)
    return _BASE_BYTES + _KIWI_BYTES * bool(analysed)


def estimate(profile: Profile, options: Options) -> float:
    """The peak of a run in memory, in bytes. benchmarks/scale.py sets it beside the true one."""
    rows, threads = profile.rows, min(thread_count(), 8)
    plan = choose_plan(profile, options)
    # The counts and their weights, and the copies of the folds that are being fitted.
    method_entry = 16 + 10 * min(threads, 5)
    if isinstance(plan, Recipe):
        most = plan.most_terms
        # Each of a network's running fits has a vector for every term.
        units, per_entry = plan.network.width if plan.network else 0, 5
    else:
        most = plan.features.limits.max_features or 10**9
        units, per_entry = 0, method_entry
    entries = rows * sum(_terms_a_row(view, profile) for view in plan.views)
    # A vocabulary grows more slowly than its texts.
    terms = min(2.5 * entries**0.75, most)
    if isinstance(plan, Recipe) and plan.counted is not None:
        # That learner keeps counts as a named method does, once the others' are gone.
        counts = rows * _terms_a_row(plan.counted, profile) * method_entry
        entries = max(entries, counts / per_entry)
    problems = 1 if profile.labels == 2 else profile.labels
    kiwi = _KIWI_BYTES * any(isinstance(view.tokens, str) for view in plan.views)
    # The tables and their adapted copy, and the vectors of the sample that their learners take.
    vectors = (5e7 + 3_000 * min(rows, 30_000)) * (isinstance(plan, Recipe) and plan.word_vectors)
    return (
        _BASE_BYTES * 0.6
        + kiwi
        + vectors
        + rows * (500 + 10 * profile.length + 200 * threads + 4 * profile.labels)
        + entries * per_entry
        + terms * (120 + 40 * threads + 16 * problems + 4 * units * (threads + 3))
    )


def _terms_a_row(view: View, profile: Profile) -> float:
    ngrams, length = view.ngrams, min(profile.length, abs(view.crop) or profile.length)
    if ngrams.unit in WORD_UNITS:
        length *= 0.6 if ngrams.unit in PAIR_REACH else 0.2
    elif ngrams.unit == "jamo":
        length *= 1 + profile.hangul
    # A long text repeats its terms, and rare ones are left out.
    return length * (ngrams.longest - ngrams.shortest + 1) * (0.5 if profile.long else 0.8)


def check_dataset(dataset: Dataset, options: Options, limit: int | None) -> None:
    """Refuse, before counting, rows that won't fit."""
    if (profile := dataset.profile).rows:
        _check(estimate(profile, options), limit, Message("{rows:,} rows", rows=profile.rows))


def memory_guard(
    sources: Iterable[str], options: Options, limit: int | None
) -> Callable[[Batch], None] | None:
    """For files that may not fit, a function that sees each batch and refuses once they don't."""
    room = limit or available_memory()
    files = [path for path in map(as_path, sources) if path.is_file()]
    check_whole_files(files, room)
    files = [path for path in files if path.suffix.lower() not in _WHOLE]
    packed = (".gz", ".parquet")
    size = sum(path.stat().st_size * (10 if path.suffix.lower() in packed else 1) for path in files)
    if not files or size * _SAFE_FACTOR < room:
        return None
    rows = characters = cells = 0
    profile = None

    def watch(batch: Batch) -> None:
        nonlocal rows, characters, cells, profile
        names = [*(batch.records[0] if batch.records else batch.columns)]
        # The columns aren't chosen until all rows are read, so the longest stands for the texts.
        columns = (list(map(cell_text, batch.values(name))) for name in names)
        if texts := max(columns, key=lambda own: sum(map(len, own)), default=[]):
            profile = profile or Profile.of(normalize(texts), 2)
            rows, characters = rows + len(texts), characters + sum(map(len, texts))
            cells += len(texts) * len(names)
            need = estimate(profile._replace(rows=rows, length=characters / rows), options)
            what = Message("the first {rows:,} rows alone", rows=rows)
            _check(need + 60 * (cells - 2 * rows), limit, what)

    return watch


def check_whole_files(files: Iterable[Path], room: int) -> None:
    for path in files:
        if (need := path.stat().st_size * _WHOLE.get(path.suffix.lower(), 0)) > room:
            raise GallaeValueError(
                Message(
                    "{path} is read whole, which takes about {size} of memory, and there is room "
                    "for {other_size}. Save it as CSV, JSON Lines or Parquet, which --stream reads "
                    "in parts.",
                    path=path,
                    size=size_text(need),
                    other_size=size_text(room),
                )
            )


def check_test_file(source: str, room: int) -> None:
    """The rows of ``--test`` are in memory throughout."""
    files = [path for path in map(as_path, expand_sources(source)) if path.is_file()]
    need = sum(
        path.stat().st_size * _WHOLE.get(path.suffix.lower(), _TEST_FACTOR) for path in files
    )
    if need > room:
        raise GallaeValueError(
            Message(
                "--test {source} is read whole, which takes about {size} of memory, and there is "
                "room for {other_size}. Test on fewer rows, or raise --memory.",
                source=source,
                size=size_text(need),
                other_size=size_text(room),
            )
        )


def _check(need: float, limit: int | None, what: str) -> None:
    if need <= (room := limit or available_memory()):
        return
    sizes = {"what": what, "need": size_text(need), "room": size_text(room)}
    if limit:
        raise GallaeValueError(
            Message(
                "Training on {what} would take about {need} of memory, and --memory allows {room}. "
                "Add --stream (in Python, use gallae.train_files), or raise --memory if you know "
                "that there is more.",
                **sizes,
            )
        )
    raise GallaeValueError(
        Message(
            "Training on {what} would take about {need} of memory, and this machine has room for "
            "{room}. Add --stream (in Python, use gallae.train_files), or set --memory if you know "
            "that there is more.",
            **sizes,
        )
    )


USUAL_LIMIT = 2_000_000_000
_LEAST_ROOM = 300_000_000
# Larger shards are no faster, and their n-grams fall out of the processor's cache.
_SHARD_CHARACTERS = 2_000_000
_MOST_HELD = 50_000


@dataclass(frozen=True)
class Budget:
    """``room`` is what the interpreter and its libraries leave of ``limit``, in bytes."""

    limit: int
    room: int

    @classmethod
    def of(cls, limit: int | None, options: Options) -> "Budget":
        base = base_bytes(options)
        least = base + _LEAST_ROOM
        if limit is None:
            limit = max(min(available_memory(), USUAL_LIMIT), least)
        if limit < least:
            raise GallaeValueError(
                Message(
                    "--memory is {size}, and this training needs {other_size} however the rows are "
                    "divided. Give at least that.",
                    size=size_text(limit),
                    other_size=size_text(least),
                )
            )
        return cls(limit, limit - base)

    @property
    def batch_rows(self) -> int:
        return min(self.room // 50_000, 20_000)

    @property
    def longest_text(self) -> int:
        return self.room // 300

    @property
    def shard_characters(self) -> int:
        return min(self.room // 800, _SHARD_CHARACTERS)

    def shard_rows(self, labels: int) -> int:
        return self.room // (200 * (labels + 10))

    def held_rows(self, labels: int, length: float) -> int:
        """The most rows to validate on."""
        by_scores = self.room // (400 * labels)
        return max(int(min(_MOST_HELD, by_scores, 2 * self.shard_characters / length)), 1)

    @property
    def tallied_terms(self) -> int:
        """The most n-grams to keep count of while a vocabulary is chosen."""
        return self.room // 500

    def terms(self, problems: int, threads: int) -> int:
        """The most terms whose statistics and weights fit, over all views."""
        blocks = min(threads, problems // 4 + 1)
        return self.room // (100 * problems + 200 * blocks + 200)
