"""Uses a local table once, so that the JVM can archive the classes that trials will load."""

from __future__ import annotations

import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pyarrow

from ..pykit import Failure, Json
from . import rows
from .driver import Driver
from .engine import Engine
from .table import Table

_COLUMNS: dict[str, tuple[str, pyarrow.Array]] = {
    "key": ("long", pyarrow.array([1, 2, 3])),
    "part": ("string", pyarrow.array(["a", "b", "a"])),
    "origin": ("int", pyarrow.array([1, 1, 1], pyarrow.int32())),
    "ordinal": ("int", pyarrow.array([1, 2, 3], pyarrow.int32())),
    "payload": ("string", pyarrow.array(["", "", ""])),
    "trail": ("string", pyarrow.array(["", "", ""])),
}


class _Denier(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_error(403)

    do_HEAD = do_GET


def rehearse(engine: Engine, kind: type[Table]) -> None:
    driver, folder = Driver(engine, kind), engine.scratch
    source = str(folder / "in.arrows")
    rows.write(pyarrow.table({name: values for name, (_, values) in _COLUMNS.items()}), source)

    def perform(root: str, operation: Json) -> None:
        table = {"location": f"{root}/space/table", "namespace": "space", "name": "table"}
        task = {"id": 0, "table": table, "held": False, "output": str(folder / "out.arrows")}
        # A failure costs only speed, and a trial will report it better.
        try:
            driver.perform({**task, "operation": operation})
        except Failure as failure:
            print(f"{operation['op']}: {failure}", file=sys.stderr)

    # A request that is denied loads the clients of the store and of the catalog.
    server = HTTPServer(("127.0.0.1", 0), _Denier)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    keys = {"region": "us-east-1", "access_key": "none", "secret_key": "none"}
    connection = {"endpoint": url, "catalog": url, "settings": {}, **keys}
    read = {"op": "read", "filter": []}
    driver.connect(connection)
    perform("s3://rehearsal", read)

    driver.open(connection, kind.rehearsal_options(folder))
    append = {"op": "append", "rows": source, "merge_schema": False}
    create = {
        "op": "create",
        "columns": [{"name": name, "type": type_} for name, (type_, _) in _COLUMNS.items()],
        "partition_by": [{"column": "part", "transform": "identity"}],
        "properties": {},
    }
    compact = {"op": "compact", "filter": [], "z_order": False, "incremental": False}
    for operation in (create, append, {"op": "upsert", "rows": source}, append, compact, read):
        perform(f"file:{folder}", operation)
