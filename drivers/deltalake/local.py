"""The driver on a local folder, for a finding's script."""

from __future__ import annotations

import pyarrow as pa

from ..pykit import NOWHERE, Json
from ..repro.tape import Tape, real
from .driver import Driver


class Local:
    ANSWER = real(pa.Table)
    ROWS = ("", ".to_pylist()")
    VERSIONS = ("sorted(commit['version'] for commit in ", ")")
    QUESTIONS: tuple[str, ...] = ()
    EXIT = "os._exit({})  # After a read, an ordinary exit may abort."

    def __init__(self, _tape: Tape, folder: str, about: Json, _plan: Json) -> None:
        self.address = {"location": folder}
        self._connection = NOWHERE | {"settings": about["settings"]}
        self._drivers: dict[str, Driver] = {}

    def driver(self, actor: str) -> Driver:
        if actor not in self._drivers:
            driver = self._drivers[actor] = Driver()
            driver.connect(self._connection)
            driver.connection.storage_options.clear()
        return self._drivers[actor]

    def newest_version(self, in_trial: int) -> int:
        return in_trial

    def close(self) -> None:
        self._drivers.clear()
