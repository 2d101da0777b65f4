"""DuckDB tables over the log, for people and reports. The file may be deleted at any time; no check reads it."""

import contextlib
import fcntl
import json
import math
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
from msgspec import inspect

from ledger import files
from ledger.errors import BadInput, CannotCheck
from ledger.reader import Reader
from ledger.receipts import Receipt

_LOAD_RECEIPTS = 500_000
_OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
_READING = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)
_FORMULA, _DISARMED = r"^(\s*[-=+@]|[\t\r])", r"'\1"
_BASE = """
CREATE TABLE stamp (schema VARCHAR, size BIGINT, root VARCHAR);
CREATE TABLE lines (receipt BIGINT, kind VARCHAR, body JSON);
CREATE VIEW receipts AS
  SELECT receipt, kind, make_timestamp((body ->> 't')::BIGINT) AS time, sha256(chr(0) || body) AS id, body FROM lines;
"""


@dataclass(frozen=True)
class Schema:
    tables: Mapping[str, type[Receipt]]
    """A typed table for each of these kinds, with a column for each field."""
    views: Sequence[str] = ()
    """CREATE VIEW statements."""


class Rows(NamedTuple):
    columns: list[str]
    rows: list[tuple[Any, ...]]

    def objects(self) -> list[dict[str, Any]]:
        """Each row by column name, as JSON can hold it: NaN and infinity become text, never null."""
        _check_distinct(self.columns)
        return [dict(zip(self.columns, map(_for_json, row), strict=True)) for row in self.rows]


def _for_json(value: Any) -> Any:
    match value:
        case float() if not math.isfinite(value):
            return str(value)
        case Decimal():
            return float(value)
        case list() | tuple():
            return list(map(_for_json, value))
        case dict():
            return {str(key): _for_json(item) for key, item in value.items()}
    return value


def query(log: Reader, schema: Schema, sql: str, variables: Mapping[str, list[str]] | None = None) -> Rows:
    """Run one reading statement, which can reach no file and no network."""
    with connect(log, schema, variables or {}) as database, _explained():
        result = database.execute(_statement(database, sql))
        return Rows([column[0] for column in result.description], result.fetchall())


def save(log: Reader, schema: Schema, sql: str, path: Path, variables: Mapping[str, list[str]] | None = None) -> None:
    """Stream the statement's rows to a .csv or .parquet file. It can reach no other file."""
    if (suffix := path.suffix.lower()) not in (".csv", ".parquet"):
        raise BadInput(f"Cannot write {path}. Name a file that ends in .csv or .parquet.")
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise BadInput(f"Cannot write {path}. Name a file in a folder that exists.")
    with (
        files.replacing(path.absolute()) as draft,
        connect(log, schema, variables or {}, draft) as database,
        _explained(),
    ):
        rows = database.sql(_statement(database, sql))
        _check_distinct(rows.columns)
        if suffix == ".parquet":
            rows.write_parquet(str(draft), compression="zstd", use_tmp_file=False)
        else:
            _as_text(rows).write_csv(str(draft), header=True, compression="none", use_tmp_file=False)


def _as_text(rows: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    """A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first."""
    cells = []
    for number, (name, kind) in enumerate(zip(rows.columns, rows.types, strict=True), 1):
        cell, quoted = f"#{number}", name.replace('"', '""')
        if kind.id in ("varchar", "enum", "blob", "union", "variant"):
            cell = f"regexp_replace({cell}::VARCHAR, {_quoted(_FORMULA)}, {_quoted(_DISARMED)})"
        cells.append(f'{cell} AS "{quoted}"')
    return rows.project(", ".join(cells))


def _statement(database: duckdb.DuckDBPyConnection, sql: str) -> duckdb.Statement:
    statements = database.extract_statements(sql)
    if len(statements) != 1 or statements[0].type not in _READING:
        raise BadInput("A query is one SELECT statement. The ledger cannot be changed through SQL.")
    return statements[0]


def _check_distinct(columns: list[str]) -> None:
    if len(set(columns)) != len(columns):
        raise BadInput(f"Two of the columns {columns} have the same name. Rename one with AS.")


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        raise BadInput(f"The query failed. {error}") from error


@contextlib.contextmanager
def connect(
    log: Reader, schema: Schema, variables: Mapping[str, list[str]], output: Path | None = None
) -> Iterator[duckdb.DuckDBPyConnection]:
    with tempfile.TemporaryDirectory(prefix="proofbook-") as scratch:
        folder = log.folder / files.CACHE if os.access(log.folder, os.W_OK) else Path(scratch)
        folder.mkdir(exist_ok=True)
        path = folder / "index.duckdb"
        # DuckDB lets a file have one writer or several readers, and fails where this waits.
        with (folder / "index.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)
            if _indexed(path, log, schema) != log.size:
                fcntl.flock(lock, fcntl.LOCK_EX)
                log.refresh()
                _update(path, log, schema, Path(scratch))
            with duckdb.connect(config=_OFFLINE | {"temp_directory": scratch}) as database:
                database.execute(f"ATTACH {_quoted(str(path))} AS ledger (READ_ONLY); USE ledger")
                for name, value in variables.items():
                    database.execute(f"SET VARIABLE {name} = [{', '.join(map(_quoted, value))}]::VARCHAR[]")
                if output:
                    database.execute(f"SET allowed_paths = [{_quoted(str(output))}]")
                database.execute(
                    "SET python_enable_replacements = false; SET enable_progress_bar = false;"
                    "SET enable_external_access = false; SET lock_configuration = true"
                )
                yield database


def _indexed(path: Path, log: Reader, schema: Schema) -> int:
    """How many of the log's receipts the file holds; 0 if it is of another log, schema or DuckDB."""
    with contextlib.suppress(duckdb.Error), duckdb.connect(path, read_only=True, config=_OFFLINE) as database:
        match database.execute("SELECT schema, size, root FROM stamp").fetchall():
            case [(stamp, int(size), root)] if stamp == _stamp(log, schema) and 0 < size <= log.size:
                return size if root == log.tree.root(size).hex() else 0
    return 0


def _update(path: Path, log: Reader, schema: Schema, scratch: Path) -> None:
    done = _indexed(path, log, schema)
    if not done:
        path.unlink(missing_ok=True)
        path.with_suffix(".duckdb.wal").unlink(missing_ok=True)
    try:
        with duckdb.connect(path, config=_OFFLINE) as database:
            database.execute("SET enable_progress_bar = false; BEGIN")
            if not done:
                database.execute(_definitions(schema))
            lines = log.lines(done)
            for first in range(done, log.size, _LOAD_RECEIPTS):
                with (scratch / "new.jsonl").open("wb") as file:
                    file.writelines(line + b"\n" for _, (_, line) in zip(range(_LOAD_RECEIPTS), lines, strict=False))
                _load(database, schema, scratch / "new.jsonl", first)
            stamp = f"{_quoted(_stamp(log, schema))}, {log.size}, '{log.tree.root(log.size).hex()}'"
            database.execute(f"DELETE FROM stamp; INSERT INTO stamp VALUES ({stamp}); COMMIT")
    except duckdb.Error as error:
        raise CannotCheck(f"Cannot index the log: {error}. An audit names any malformed receipt.") from error


def _load(database: duckdb.DuckDBPyConnection, schema: Schema, file: Path, first: int) -> None:
    database.execute(
        f"INSERT INTO lines SELECT {first} + row_number() OVER () - 1, json ->> 'kind', json "
        f"FROM read_ndjson_objects({_quoted(str(file))})"
    )
    present = {
        kind for (kind,) in database.execute(f"SELECT DISTINCT kind FROM lines WHERE receipt >= {first}").fetchall()
    }
    for name, kind in schema.tables.items():
        if kind.kind() in present:
            database.execute(f"INSERT INTO {name} {_select(kind)} AND receipt >= {first}")


def _definitions(schema: Schema) -> str:
    tables = [f"CREATE TABLE {name} AS {_select(kind)};" for name, kind in schema.tables.items()]
    return "\n".join([_BASE, *tables, *(f"{view};" for view in schema.views)])


def _select(kind: type[Receipt]) -> str:
    shape = _quoted(json.dumps(_shape(inspect.type_info(kind))))
    fields = f"SELECT receipt, unnest(from_json(body, {shape})) FROM lines WHERE kind = '{kind.kind()}'"
    return f"SELECT * EXCLUDE (t), make_timestamp(t) AS time FROM ({fields}) WHERE true"


def _shape(info: inspect.Type) -> object:
    match info:
        case inspect.Metadata():
            return _shape(info.type)
        case inspect.UnionType(types=(only, inspect.NoneType())):
            return _shape(only)
        case inspect.StructType():
            return {field.encode_name: _shape(field.type) for field in info.fields}
        case inspect.ListType() | inspect.VarTupleType():
            return [_shape(info.item_type)]
        case inspect.BoolType():
            return "BOOLEAN"
        case inspect.IntType():
            return "BIGINT"
        case inspect.StrType() | inspect.EnumType() | inspect.LiteralType():
            return "VARCHAR"
    return "JSON"


def _stamp(log: Reader, schema: Schema) -> str:
    # The inode keeps an index that came with someone else's copy of the ledger from being used.
    return sha256(f"{duckdb.__version__} {os.fstat(log.log_file).st_ino} {_definitions(schema)}".encode()).hexdigest()


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
