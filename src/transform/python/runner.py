"""Runs one Python model for dabble, in the user's own interpreter.

The one argument is a JSON file that says what to run and where its inputs lie. The answer goes to
the file that it names: the rows and their types, or the failure and its line.
"""

from __future__ import annotations

import json
import linecache
import re
import sys
import traceback
import types
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class MisuseError(Exception):
    """The model is at fault, though no line of it raised this."""


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class Config:
    """`dbt.config`, which dabble has read already: calling it does nothing."""

    def __init__(self, settings: Json) -> None:
        self._settings = settings

    def __call__(self, *_args: object, **_settings: object) -> None:
        pass

    def get(self, key: str, default: object = None) -> object:
        value = self._settings.get(key)
        return default if value is None else value

    def meta_get(self, key: str, default: object = None) -> object:
        return (self._settings.get("meta") or {}).get(key, default)


class This:
    """`dbt.this`, which prints as the name of the model's table."""

    def __init__(self, parts: list[str]) -> None:
        self.database, self.schema, self.identifier = parts

    def __repr__(self) -> str:
        return ".".join(map(identifier, [self.database, self.schema, self.identifier]))


class Dbt:
    """The model's first argument."""

    def __init__(self, order: Json, session: Any) -> None:
        self.config = Config(order["config"])
        self.this = This(order["this"])
        self.is_incremental: bool = order["is_incremental"]
        self._references: list[Json] = order["references"]
        self._session = session

    def ref(self, *names: str, v: object = None, version: object = None) -> Any:
        wanted = v if version is None else version
        return self._read(["ref", *names], None if wanted is None else str(wanted))

    def source(self, source: str, table: str) -> Any:
        return self._read(["source", source, table], None)

    def _read(self, call: list[str], version: str | None) -> Any:
        for reference in self._references:
            if (reference["call"], reference["version"]) == (call, version):
                return self._session.sql(f"select * from {This(reference['table'])}")
        raise LookupError(
            f"the file has no dbt.{call[0]}({', '.join(map(repr, call[1:]))}) "
            "spelt out, so that table was not fetched"
        )


def connect(order: Json) -> Any:
    """Opens a database in memory, in which the inputs are named as they are in the target."""
    import duckdb

    session = duckdb.connect(config={"temp_directory": order["spill"]})
    for database, schema, _ in [order["this"], *(it["table"] for it in order["inputs"])]:
        session.execute(f"attach if not exists ':memory:' as {identifier(database)}")
        session.execute(f"create schema if not exists {identifier(database)}.{identifier(schema)}")
    for table in order["inputs"]:
        session.execute(f"create or replace view {This(table['table'])} as {table['query']}")
    session.execute(f"use {identifier(order['this'][0])}")
    return session


def load(path: str, code: str) -> types.ModuleType:
    """Runs the text that dabble parsed, which the file may no longer hold."""
    linecache.cache[path] = (len(code), None, code.splitlines(keepends=True), path)
    module = sys.modules["dbt_model"] = types.ModuleType("dbt_model")
    module.__file__ = path
    exec(compile(code, path, "exec", dont_inherit=True), module.__dict__)
    return module


def pack(order: Json, session: Any, rows: object) -> Json:
    import duckdb

    # A connection runs one query at a time, and a stream of batches may still be reading from it.
    writer = session if isinstance(rows, duckdb.DuckDBPyRelation) else session.cursor()
    try:
        writer.register("dbt_model_rows", rows)
    except (duckdb.InvalidInputException, TypeError) as error:
        if hasattr(rows, "columns"):
            raise
        raise MisuseError(
            "model() must return a DuckDB relation, a pandas or Polars DataFrame or an Arrow "
            f"table, not {type(rows).__name__}"
        ) from error
    writer.execute("create temporary table dbt_model_result as select * from dbt_model_rows")
    columns = [row[:2] for row in writer.execute("describe dbt_model_result").fetchall()]
    casts = ", ".join(
        f"cast({identifier(name)} as {re.sub(order['inexact_types'], 'VARCHAR', kind)}) "
        f"as {identifier(name)}"
        for name, kind in columns
    )
    file = literal(order["rows"])
    writer.execute(f"copy (select {casts} from dbt_model_result) to {file} (format parquet)")
    return {"file": order["rows"], "columns": columns}


def describe(error: BaseException, path: str) -> Json:
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if frame.filename != __file__]
    line = next((it.lineno for it in reversed(report.stack) if it.filename == path), None)
    kind = type(error).__name__
    message = str(error) if isinstance(error, MisuseError) else f"{kind}: {error}"
    if isinstance(error, SyntaxError) and error.filename == path:
        line, message = error.lineno, f"{kind}: {error.msg}"
    return {
        "kind": kind,
        "message": message,
        "line": line,
        "traceback": "".join(report.format()) if len(report.stack) > 1 else None,
        "missing_module": error.name if isinstance(error, ModuleNotFoundError) else None,
    }


def main() -> None:
    order = json.loads(Path(sys.argv.pop()).read_text(encoding="utf-8"))
    # Last, so that a folder of the project never hides a package.
    sys.path.append(str(Path.cwd()))
    try:
        session = connect(order)
        rows = load(order["path"], order["code"]).model(Dbt(order, session), session)
        answer = {"Ok": pack(order, session, rows)}
    except (Exception, SystemExit) as error:
        answer = {"Err": describe(error, order["path"])}
    Path(order["answer"]).write_text(json.dumps(answer), encoding="utf-8")


if __name__ == "__main__":
    main()
