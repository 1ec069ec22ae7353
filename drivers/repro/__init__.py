"""Writes a finding as a script that needs no lakequake.

The client's own driver performs the steps on a local folder, while a tape records each call that it
makes into the library. The script is that tape in Python, so it cannot differ from the driver.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol

from ..pykit import Driver, Json

if TYPE_CHECKING:
    from .tape import Tape


class Local(Protocol):
    """What a client's `local.py` has. It is made with a tape, the folder, `about` and the plan."""

    # The last call that gives one of these has a read's answer.
    ANSWER: Any
    # What stands before and after that answer, to make a list of dicts of it.
    ROWS: tuple[str, str]
    # The same for the answer to `history`, to make a list of versions.
    VERSIONS: tuple[str, str]
    # A statement with one of these words only asks, and a script can do without it.
    QUESTIONS: tuple[str, ...]
    # Ends the script with a code.
    EXIT: str
    address: Json

    def __init__(self, tape: Tape, folder: str, about: Json, plan: Json) -> None: ...

    def driver(self, actor: str) -> Driver:
        """One that is connected to the folder."""

    def newest_version(self, in_trial: int) -> int:
        """What the table here calls its newest version, which had that number in the trial."""

    def close(self) -> None: ...
