"""`python -m drivers.repro FOLDER PYTHONS ABOUT PLANS` writes `repro.py` beside the file of plans.

It writes nothing unless a script, run by itself in an empty folder, shows the fault.
"""

from __future__ import annotations

import importlib
import json
import os
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Iterator
from pathlib import Path

from ..pykit import Json
from .performance import Performance, unneeded_columns
from .tape import Tape


def header(pythons: str, packages: list[str], title: str) -> str:
    lines = [
        "/// script",
        f"requires-python = {json.dumps(pythons)}",
        f"dependencies = {json.dumps(packages)}",
        "///",
    ]
    comments = "".join(f"# {line}\n" for line in lines)
    return (
        f"{comments}\n# {repr(title)[1:-1]}\n# Exits 1 while that shows, and 0 once it is gone.\n"
    )


def scripts(folder: str, about: Json, plans: list[Json]) -> Iterator[str]:
    tape = Tape()
    with tape.importing():
        kind = importlib.import_module(f"drivers.{folder}.local").Local
    for plan in plans:
        for dropped in (unneeded_columns(plan), []):
            try:
                yield Performance(tape, kind, about, plan).script(dropped)
            except Exception:
                traceback.print_exc()


def shows_the_fault(script: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "repro.py").write_text(script, "utf-8")
        command = [sys.executable, "-I", "repro.py"]
        ran = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=False)
    if ran.returncode != 1 or b"\ngot:  " not in ran.stdout:
        print(f"this exited {ran.returncode}:\n{script}", file=sys.stderr)
        return False
    return True


def main() -> None:
    # Whatever a library prints must not pass for a reply.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    folder, pythons, about, path = sys.argv[1], sys.argv[2], json.loads(sys.argv[3]), sys.argv[4]
    given = json.loads(Path(path).read_bytes())
    start = header(pythons, about["packages"], given["title"])
    whole = (start + it for it in scripts(folder, about | given, given["plans"]))
    if script := next(filter(shows_the_fault, whole), None):
        Path(path).with_name("repro.py").write_text(script, "utf-8")
    replies.write(b'{"type": "ready"}\n')
    replies.flush()


if __name__ == "__main__":
    main()
