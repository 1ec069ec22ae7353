"""Serves several actors as threads of this process, each with a session and an endpoint."""

from __future__ import annotations

import socket
import threading
from collections.abc import Callable

from .. import pykit
from .engine import address


def listen(make_driver: Callable[[], pykit.Driver]) -> None:
    """Each connection to the driver's address is one actor's conversation, from `connect` on."""
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(address())
    listener.listen()

    def serve(channel: socket.socket) -> None:
        with channel, channel.makefile("rb") as requests, channel.makefile("wb") as replies:
            pykit.serve(make_driver(), {}, requests, replies)

    def accept() -> None:
        while True:
            threading.Thread(target=serve, args=(listener.accept()[0],), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
