"""The driver on a local folder, for a finding's script."""

from __future__ import annotations

import pyarrow as pa

from pyiceberg.catalog.sql import SqlCatalog

from ..pykit import Json
from ..repro.tape import Tape, real
from .driver import Driver

_TABLE = ("default", "t")


class Local:
    ANSWER = real(pa.Table)
    ROWS = ("", ".to_pylist()")
    VERSIONS = ("sorted(snapshot.snapshot_id for snapshot in ", ")")
    QUESTIONS: tuple[str, ...] = ()
    EXIT = "sys.exit({})"

    def __init__(self, _tape: Tape, folder: str, _about: Json, _plan: Json) -> None:
        self.address = {"location": f"{folder}/t", "namespace": _TABLE[0], "name": _TABLE[1]}
        self._catalog = SqlCatalog("local", uri=f"sqlite:///{folder}/catalog.db")
        self._catalog.create_namespace(_TABLE[0])
        self._drivers: dict[str, Driver] = {}

    def driver(self, actor: str) -> Driver:
        return self._drivers.setdefault(actor, Driver(self._catalog))

    def newest_version(self, _in_trial: int) -> int:
        return int(self._catalog.load_table(_TABLE).snapshots()[-1].snapshot_id)

    def close(self) -> None:
        self._drivers.clear()
