"""Keeps the handles, and hands each operation to the library call that performs it."""

from __future__ import annotations

import pyarrow as pa

# The library imports these on first use, which would then happen in each forked actor.
import pyarrow.fs
import pyarrow.parquet

from deltalake import DeltaTable

from ..pykit import Failure, Json
from . import operations, releases
from .connection import Connection
from .failure import library_errors

_OPERATIONS: dict[str, list[str]] = {
    "create": [],
    "load": [],
    "append": ["merge_schema", "txn"] if releases.HAS_TXN else ["merge_schema"],
    "overwrite": ["filter"],
    "delete": [],
    "update": [],
    "upsert": [],
    "read": ["version", "timestamp"],
    "history": [],
    "compact": ["filter", "z_order", "incremental"],
    "checkpoint": [],
    "expire": [],
    "vacuum": [],
    "restore": ["version", "timestamp"],
    **({"read_changes": ["all_changes"]} if releases.HAS_CHANGE_FEED else {}),
    **({"remove_orphans": []} if releases.HAS_FULL_VACUUM else {}),
    **({"set_properties": [], "upgrade": []} if releases.HAS_SET_PROPERTIES else {}),
    **({"evolve_schema": ["add"]} if releases.HAS_ADD_COLUMNS else {}),
}


class Driver:
    _connection: Connection

    def __init__(self) -> None:
        # What `load` kept, by location, with the version that it loaded.
        self._held: dict[str, tuple[DeltaTable, int]] = {}

    def greeting(self) -> Json:
        return {
            "name": "deltalake",
            "version": releases.VERSION,
            "format": "delta",
            "operations": _OPERATIONS,
            "dialect": "standard",
            "reusable": releases.IS_REUSABLE,
            "settings": releases.NEEDED_SETTINGS,
            "single_writer": releases.SINGLE_WRITER,
        }

    def connect(self, connection: Json) -> None:
        self._held.clear()
        self._connection = Connection(connection)

    def perform(self, task: Json) -> list[int] | None:
        operation = task["operation"]
        name = operation["op"]
        if name not in _OPERATIONS:
            raise Failure("unsupported", f"deltalake {releases.VERSION} has no `{name}`")
        if (operation.get("format_version") or 2) > 2 and not releases.HAS_SET_PROPERTIES:
            raise Failure("unsupported", f"deltalake {releases.VERSION} takes no writer version")
        rows = None
        if "rows" in operation:
            with pa.ipc.open_stream(pa.OSFile(operation["rows"])) as reader:
                rows = reader.read_all()

        several_commits = name in ("vacuum", "remove_orphans") or operation.get("incremental")
        with library_errors(bool(several_commits)):
            answer = self._call(task, rows)

        if isinstance(answer, pa.Table):
            with pa.ipc.new_stream(task["output"], answer.schema) as writer:
                writer.write_table(answer)
        return answer if isinstance(answer, list) else None

    def _call(self, task: Json, rows: pa.Table | None) -> pa.Table | list[int] | None:
        operation, location = task["operation"], task["table"]["location"]
        if operation["op"] == "create":
            operations.create(self._connection, location, operation)
            return None
        if operation["op"] == "load":
            table = self._connection.open(location)
            self._held[location] = (table, table.version())
            return None
        table = self._stale(location) if task["held"] else self._connection.open(location)
        call = operations.Call(self._connection, table, operation, rows, task.get("predicate"))
        return getattr(call, operation["op"])()

    def _stale(self, location: str) -> DeltaTable:
        """The held handle, at the version that `load` saw.

        The library moves a handle forward in place and cannot copy one. So a handle that has moved
        is opened again at its first version, with reads that belong to the present operation.
        """
        table, version = self._held[location]
        if table.version() != version:
            table = self._connection.open(location, version)
            self._held[location] = (table, version)
        return table
