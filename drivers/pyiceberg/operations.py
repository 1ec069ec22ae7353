"""Each operation on an open table, as pyiceberg's manual shows it. The names are the protocol's."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from typing import Any

import pyarrow
import pyarrow.parquet

from pyiceberg.table import Table
from pyiceberg.transforms import VoidTransform

from ..pykit import Failure, Json
from . import convert

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def append(table: Table, request: Json) -> None:
    rows = request["rows"]
    if request.get("as_file"):
        path = f"{table.location()}/data/added-{uuid.uuid4()}.parquet"
        with table.io.new_output(path).create() as file:
            pyarrow.parquet.write_table(rows, file)
        table.add_files([path], **_branch(request))
        return
    if not request["merge_schema"]:
        table.append(rows, **_branch(request))
        return
    with table.transaction() as pending:
        with pending.update_schema() as update:
            update.union_by_name(_still_required(rows.schema, table))
        pending.append(rows, **_branch(request))


def _still_required(schema: pyarrow.Schema, table: Table) -> pyarrow.Schema:
    """A union with a nullable field would make its column optional, which nobody asked for."""
    required = {field.name for field in table.schema().fields if field.required}
    return pyarrow.schema([it.with_nullable(it.name not in required) for it in schema])


def overwrite(table: Table, request: Json) -> None:
    if request["dynamic"]:
        table.dynamic_partition_overwrite(request["rows"], **_branch(request))
    else:
        table.overwrite(request["rows"], overwrite_filter=request["filter"], **_branch(request))


def delete(table: Table, request: Json) -> None:
    table.delete(request["filter"], **_branch(request))


def upsert(table: Table, request: Json) -> None:
    merge = request.get("merge") or {"on": ["key"]}
    cases = [clause["when"] for clause in merge.get("clauses", [])] or ["matched", "not_matched"]
    table.upsert(
        request["rows"],
        join_cols=merge["on"],
        when_matched_update_all="matched" in cases,
        when_not_matched_insert_all="not_matched" in cases,
        **_branch(request),
    )


def transaction(table: Table, request: Json) -> None:
    with table.transaction() as pending:
        for statement in request["statements"]:
            rows = request["rows"].slice(*statement["rows"])
            selection = convert.row_filter(statement["filter"])
            if statement["op"] == "append":
                pending.append(rows)
            elif statement["op"] == "overwrite":
                pending.overwrite(rows, overwrite_filter=selection)
            elif statement["op"] == "delete":
                pending.delete(selection)
            elif hasattr(pending, "upsert"):
                pending.upsert(rows, join_cols=["key"])
            else:
                raise Failure("unsupported", "a transaction of this release has no upsert")


def read(table: Table, request: Json) -> pyarrow.Table | int:
    at = request.get("at") or {}
    scan = table.scan(
        request["filter"],
        tuple(request.get("columns", "*")),
        snapshot_id=_snapshot_id(table, at) if at and "ref" not in at else None,
        limit=request.get("limit"),
    )
    if "ref" in at:
        scan = scan.use_ref(at["ref"])
    if request.get("count"):
        return int(scan.count())
    return scan.to_arrow_batch_reader().read_all() if request.get("via") else scan.to_arrow()


def read_changes(table: Table, request: Json) -> pyarrow.Table:
    return table.incremental_append_scan(
        from_snapshot_id_exclusive=request["after"], to_snapshot_id_inclusive=request["through"]
    ).to_arrow()


def history(table: Table, _request: Json) -> list[int]:
    return [snapshot.snapshot_id for snapshot in table.snapshots()]


def expire(table: Table, request: Json) -> None:
    cutoff = _EPOCH + timedelta(milliseconds=request["cutoff_ms"])
    table.maintenance.expire_snapshots().older_than(cutoff).commit()


def restore(table: Table, request: Json) -> None:
    # The `rollback_to` calls reach only ancestors of the head, and then end in this same call.
    to = request["to"]
    if "ref" in to:
        table.manage_snapshots().set_current_snapshot(ref_name=to["ref"]).commit()
    else:
        table.manage_snapshots().set_current_snapshot(_snapshot_id(table, to)).commit()


def tag(table: Table, request: Json) -> None:
    if request.get("version") is None:
        table.manage_snapshots().remove_tag(request["name"]).commit()
    else:
        table.manage_snapshots().create_tag(request["version"], request["name"]).commit()


def branch(table: Table, request: Json) -> None:
    if request.get("version") is None:
        table.manage_snapshots().remove_branch(request["name"]).commit()
    else:
        table.manage_snapshots().create_branch(request["version"], request["name"]).commit()


def set_properties(table: Table, request: Json) -> None:
    with table.transaction() as pending:
        pending.set_properties(request["properties"])


def evolve_schema(table: Table, request: Json) -> None:
    update, change = table.update_schema(), request["change"]
    column = (*request.get("within", []), request["column"])
    if change == "drop":
        update.delete_column(column)
    elif change == "rename":
        update.rename_column(column, request["to"])
    elif change == "add":
        update.add_column(column, convert.column_type(request["to"]))
    else:
        update.update_column(column, convert.column_type(request["to"]))
    update.commit()


def evolve_partitioning(table: Table, request: Json) -> None:
    wanted = [(field["column"], convert.transform(field)) for field in request["partition_by"]]
    update = table.update_spec()
    for field in table.spec().fields:
        present = (table.schema().find_column_name(field.source_id), field.transform)
        if present in wanted:
            wanted.remove(present)
        elif not isinstance(field.transform, VoidTransform):
            update.remove_field(field.name)
    for column, transform in wanted:
        update.add_field(column, transform)
    update.commit()


def upgrade(table: Table, request: Json) -> None:
    with table.transaction() as pending:
        pending.upgrade_table_version(request["format_version"])


def _branch(request: Json) -> dict[str, Any]:
    name = request.get("branch")
    return {} if name in (None, "main") else {"branch": name}


def _snapshot_id(table: Table, at: Json) -> int:
    if "version" in at:
        return int(at["version"])
    snapshot = table.snapshot_as_of_timestamp(at["timestamp"])
    if snapshot is None:
        raise Failure("unknown", f"the table has no snapshot as of {at['timestamp']}")
    return int(snapshot.snapshot_id)


BY_NAME: dict[str, Callable[[Table, Json], Any]] = {
    perform.__name__: perform
    for perform in (
        append,
        overwrite,
        delete,
        upsert,
        transaction,
        read,
        read_changes,
        history,
        expire,
        restore,
        tag,
        branch,
        set_properties,
        evolve_schema,
        evolve_partitioning,
        upgrade,
    )
}
