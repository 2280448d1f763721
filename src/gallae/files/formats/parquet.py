"""Reading and writing Parquet."""

import datetime
import decimal
import io
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from gallae.files.isolation import isolated
from gallae.files.limits import CELL_WEIGHT, STREAMED
from gallae.files.tables.cells import cell_text, encodable, plain
from gallae.files.tables.table import BATCH_ROWS, Batch, ReadOptions, Table
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message

_FAULTS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
# A smaller file is first read on trial in another process, since one page can unpack to gigabytes.
_TRIED_BYTES = 8_000_000
_NATIVE = (bool, int, float, datetime.date, datetime.time, datetime.timedelta, decimal.Decimal)


def read_parquet(name: str, source: Path | bytes, options: ReadOptions) -> Table:
    source = source if isinstance(source, bytes) else source.resolve()
    size = len(source) if isinstance(source, bytes) else source.stat().st_size
    if size < _TRIED_BYTES:
        isolated(size, _try_reading, name, source, size)
    frames = _frames(name, source, size, options.batch_rows)
    first = next(frames)

    def batches() -> Iterator[Batch]:
        done = 0
        for frame in chain([first], frames):
            yield Batch(frame.to_dict(), list(range(done + 1, done + len(frame) + 1)))
            done += len(frame)

    return Table(name, "parquet", first.columns, batches())


def scan_parquet(source: Path | bytes) -> pl.LazyFrame:
    """The file, with each Hugging Face ``ClassLabel`` as its class's name, and -1 as a blank."""

    def opened() -> Any:
        return io.BytesIO(source) if isinstance(source, bytes) else source

    scan = pl.scan_parquet(opened(), glob=False, hive_partitioning=False)
    try:
        features = dict(
            json.loads(pl.read_parquet_metadata(opened())["huggingface"])["info"]["features"]
        )
    except (KeyError, TypeError, ValueError):
        return scan
    for place, (column, kind) in enumerate(scan.collect_schema().items()):
        classes, cells = _class_names(features.get(column)), pl.nth(place)
        if classes and kind.is_integer():
            scan = scan.with_columns(_named(cells, classes))
        elif classes and isinstance(kind, pl.List) and kind.inner.is_integer():
            scan = scan.with_columns(cells.list.eval(_named(pl.element(), classes)))
    return scan


def _class_names(feature: Any) -> list[str]:
    """The names of a ``ClassLabel``, or of a list of them, which has had several spellings."""
    if isinstance(feature, list) and feature:
        return _class_names(feature[0])
    if not isinstance(feature, dict):
        return []
    if feature.get("_type") == "ClassLabel" and isinstance(feature.get("names"), list):
        return list(map(str, feature["names"]))
    return _class_names(feature.get("feature"))


def _named(numbers: pl.Expr, classes: list[str]) -> pl.Expr:
    spelled = {str(number): name for number, name in enumerate(classes)}
    return numbers.cast(pl.String).replace(spelled | {"-1": None})


def _try_reading(name: str, source: Path | bytes, size: int) -> None:
    for _ in _frames(name, source, size, BATCH_ROWS):
        pass


def _frames(name: str, source: Path | bytes, size: int, batch_rows: int) -> Iterator[pl.DataFrame]:
    """At least one frame."""
    with refusing_damage(name):
        scan = scan_parquet(source)
        schema, rows = scan.collect_schema(), scan.select(pl.len()).collect().item()
        STREAMED.check(size, characters := 0, rows)
        if not rows:
            yield pl.DataFrame(schema=schema)
            return
        missing = rows
        for frame in scan.collect_batches(chunk_size=batch_rows):
            characters += sum(map(_weight, frame))
            STREAMED.check(size, characters, rows)
            missing -= len(frame)
            yield frame
        # Some damage only ends the batches early, with no error.
        if missing:
            raise pl.exceptions.ShapeError(f"{rows - missing} of {rows} rows were read")


@contextmanager
def refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except _FAULTS as error:
        raise GallaeValueError(
            Message("{name} is a damaged or truncated Parquet file. Copy it again.", name=name)
        ) from error


def _weight(column: pl.Series) -> int:
    """A column's size as Python's objects, among which a repeated string is no longer shared."""
    if isinstance(column.dtype, pl.List | pl.Array):
        return _weight(column.explode())
    if isinstance(column.dtype, pl.Struct):
        return sum(map(_weight, column.struct.unnest()))
    if isinstance(column.dtype, pl.String | pl.Categorical | pl.Enum | pl.Binary):
        lengths = column.cast(pl.Binary if column.dtype == pl.Binary else pl.String).cast(pl.Binary)
        return int(lengths.bin.size().cast(pl.Int64).sum()) + CELL_WEIGHT * len(column)
    return CELL_WEIGHT * len(column)


def write_parquet(path: Path, columns: list[str], batches: Iterable[Batch]) -> None:
    """Write each batch as a part, then join them, since a later one may widen a column's type."""
    with _system_errors(), TemporaryDirectory(prefix=".gallae-", dir=path.parent) as folder:
        parts: dict[Path, pl.Schema] = {}
        for batch in batches:
            frame = pl.DataFrame([_series(name, batch) for name in columns])
            part = Path(folder, f"{len(parts)}.parquet")
            frame.write_parquet(part, compression="lz4")
            parts[part] = frame.schema
        types = {
            name: _common({schema[name] for schema in parts.values()})
            for name in map(encodable, columns)
        }
        for part, schema in parts.items():
            if schema != types:
                frame = pl.read_parquet(part.read_bytes())
                frame = pl.DataFrame([_cast(column, types[column.name]) for column in frame])
                frame.write_parquet(part, compression="lz4")
        pl.scan_parquet(list(parts), glob=False, hive_partitioning=False).sink_parquet(path)


@contextmanager
def _system_errors() -> Iterator[None]:
    """Give a failed write its error number, which Polars has only in the text."""
    try:
        yield
    except _FAULTS as error:
        if found := re.search(r"\(os error (\d+)\)", str(error)):
            code = int(found[1])
            # On Windows the number is the system's own, which the fourth argument translates.
            raise OSError(code, os.strerror(code), None, code) from error
        raise


def _series(name: str, batch: Batch) -> pl.Series:
    column, title = batch.columns.get(name), encodable(name)
    if isinstance(column, pl.Series):
        return column.alias(title)
    values = batch.values(name)
    if set(map(type, values)) == {str}:
        return pl.Series(title, list(map(encodable, values)), pl.String)
    values = list(map(plain, values))
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {datetime.date, datetime.datetime}:
        midnight = datetime.time()
        values = [
            datetime.datetime.combine(v, midnight) if type(v) is datetime.date else v
            for v in values
        ]
        kinds = {datetime.datetime}
    if not kinds:
        return pl.Series(title, values, pl.Null)
    if kinds == {list} and all(isinstance(x, str) for value in values for x in value or ()):
        lists = [value and list(map(encodable, value)) for value in values]
        return pl.Series(title, lists, pl.List(pl.String))
    widest = max((abs(value) for value in values if type(value) is int), default=0)
    if kinds == {int, float} and widest <= 2**53:
        return pl.Series(title, values, pl.Float64)
    if len(kinds) == 1 and issubclass(kinds.pop(), _NATIVE) and widest < 2**63:
        return pl.Series(title, values)
    return _as_text(title, values)


def _as_text(name: str, values: list[Any]) -> pl.Series:
    return pl.Series(name, [v if v is None else encodable(cell_text(v)) for v in values], pl.String)


def _common(types: set[pl.DataType]) -> pl.DataType:
    types = types - {pl.Null()}
    if len(types) == 1:
        return types.pop()
    if types == {pl.Int64(), pl.Float64()}:
        return pl.Float64()
    return pl.Datetime("us") if types == {pl.Date(), pl.Datetime("us")} else pl.String()


def _cast(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    if dtype == pl.String and column.dtype != dtype:
        return _as_text(column.name, column.to_list())
    return column.cast(dtype)
