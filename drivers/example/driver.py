"""A complete lakequake driver in one file, to copy for a client of your own.

It drives the `deltalake` package, and shares no code with lakequake. The contract is
docs/driver-protocol.md, which also shows how to run this.
"""

import json
import operator
import os
import sys
import traceback
from typing import Any

import deltalake
import pyarrow as pa
import pyarrow.compute as pc
from deltalake import DeltaTable, write_deltalake
from deltalake.exceptions import CommitFailedError

Json = dict[str, Any]

# Each operation with its options. lakequake asks for nothing that is not declared here.
OPERATIONS = {"create": [], "load": [], "append": [], "overwrite": [], "read": ["version"]}
SETTINGS = ["max_retries", "timeout"]
COMPARISONS = {"equal": operator.eq, "at_least": operator.ge, "below": operator.lt}
TYPES = {
    "boolean": pa.bool_(),
    "int": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "decimal": pa.decimal128(18, 4),
    "string": pa.string(),
    "binary": pa.binary(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us", "UTC"),
    "timestamp_ntz": pa.timestamp("us"),
    "list": pa.list_(pa.int64()),
    "struct": pa.struct({"a": pa.int64(), "b": pa.string()}),
    "map": pa.map_(pa.string(), pa.int64()),
}


class Driver:
    def __init__(self) -> None:
        self.storage: dict[str, str] = {}
        # The library moves a handle forward as it writes, so a handle is kept as its version.
        self.loaded: dict[str, int] = {}

    def hello(self, _request: Json) -> Json:
        return {
            "type": "hello",
            "protocol": 1,
            "name": "example",
            "version": deltalake.__version__,
            "format": "delta",
            "operations": OPERATIONS,
            "packages": {"pyarrow": pa.__version__},
            "reusable": True,
        }

    def connect(self, request: Json) -> Json:
        if unknown := sorted(request["settings"].keys() - SETTINGS):
            return {"type": "rejected", "error": f"no setting `{unknown[0]}`; try {SETTINGS}"}
        self.loaded = {}
        self.storage = {
            **request["settings"],
            "AWS_ENDPOINT_URL": request["endpoint"],
            "AWS_REGION": request["region"],
            "AWS_ACCESS_KEY_ID": request["access_key"],
            "AWS_SECRET_ACCESS_KEY": request["secret_key"],
            "AWS_ALLOW_HTTP": "true",
        }
        return {"type": "ready"}

    def perform(self, task: Json) -> Json:
        try:
            outcome, error = self.attempt(task)
        except Exception:
            # A mistake of this file must never count against the client.
            outcome, error = "broken", traceback.format_exc()
        return {"type": "done", "id": task["id"], "outcome": outcome, "error": error}

    def attempt(self, task: Json) -> tuple[str, str | None]:
        operation, location = task["operation"], task["table"]["location"]
        if operation["op"] not in OPERATIONS:
            return "unsupported", f"this driver has no `{operation['op']}`"
        version = self.loaded[location] if task["held"] else None
        rows = pa.ipc.open_stream(operation["rows"]).read_all() if "rows" in operation else None
        try:
            found = self.call(operation, location, version, rows)
        except BaseException as error:  # A panic in the library is no `Exception`.
            # The same class also wraps a storage error on the commit, which may have landed.
            lost = isinstance(error, CommitFailedError) and "Failed to commit" in str(error)
            return "refused" if lost else "unknown", repr(error)
        if found is not None:
            with pa.ipc.new_stream(task["output"], found.schema) as output:
                output.write_table(found)
        return "ok", None

    def call(
        self, operation: Json, location: str, version: int | None, rows: pa.Table | None
    ) -> pa.Table | None:
        """Calls the library as its manual shows, with no retry, check or repair of our own."""
        if operation["op"] == "create":
            properties = dict(operation["properties"])
            if operation["format_version"] is not None:
                properties["delta.minWriterVersion"] = str(operation["format_version"])
            DeltaTable.create(
                location,
                pa.schema({each["name"]: TYPES[each["type"]] for each in operation["columns"]}),
                partition_by=[field["column"] for field in operation["partition_by"]],
                configuration=properties,
                raise_if_key_not_exists=False,
                storage_options=self.storage,
            )
            return None
        if at := operation.get("at"):
            version = at["version"]
        table = DeltaTable(location, version=version, storage_options=self.storage)
        if operation["op"] == "read":
            return table.to_pyarrow_dataset().to_table(filter=selection(operation["filter"]))
        if operation["op"] == "load":
            self.loaded[location] = table.version()
        else:
            write_deltalake(table, rows, mode=operation["op"])
        return None


def selection(conditions: list[Json]) -> pc.Expression:
    selected = pc.scalar(True)
    for condition in conditions:
        column, test = pc.field(condition["column"]), condition["is"]
        if test == "null":
            selected &= column.is_null()
        elif test == "in":
            selected &= column.isin(condition["value"])
        else:
            selected &= COMPARISONS[test](column, condition["value"])
    return selected


def main() -> None:
    # Standard output is for replies alone, so whatever a library prints goes to standard error.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    driver = Driver()
    for line in sys.stdin:
        request = json.loads(line)
        print(json.dumps(getattr(driver, request["type"])(request)), file=replies, flush=True)


if __name__ == "__main__":
    main()
