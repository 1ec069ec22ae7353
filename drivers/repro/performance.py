"""Performs one plan on a local folder, with the tape running, and ends it with its check."""

from __future__ import annotations

import json
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..pykit import Failure, Json
from . import Local, answers, literals
from .source import Source
from .tape import Node, Tape

# lakequake's own columns, but for `key`. A script reads better without those that it does not need.
_BOOKKEEPING = ("part", "origin", "ordinal", "payload", "trail")
_IMPLIED = {'"op": "update"': "trail", '"z_order": true': "origin"}
_SUCCESS, _REFUSAL = "no error", "an error"
_NAMES = ("first", "second", "third", "fourth")
# Keeps a moment apart from the commits before it and after it.
_PAUSE = "time.sleep(0.05)"
_AGEING = (
    "for file in Path(folder).rglob('*'):",
    "os.utime(file, (file.stat().st_mtime - {by_s},) * 2)",
)
_DATA_FILES = "sum('_delta_log' not in file.parts for file in Path(folder).rglob('*.parquet'))"
_STATED_NULLS = (
    "log = [json.loads(it) for file in Path(folder).rglob('0*.json') for it in open(file)]",
    "stats = [json.loads(it['add']['stats']) for it in log if 'add' in it]",
    "counts = [it.get('nullCount', dict()).get({column!r}) for it in stats]",
    "got = expected if None in counts else sum(counts)  # A count may be left out.",
)


class NotShown(Exception):
    """The folder does not behave as the trial's table did."""


def unneeded_columns(plan: Json) -> list[str]:
    def without_definitions(value: Any) -> Any:
        is_creation = value.get("op") == "create"
        return {**value, "columns": None} if is_creation else value

    text = json.dumps(json.loads(json.dumps(plan["steps"]), object_hook=without_definitions))
    text += " ".join(column for sign, column in _IMPLIED.items() if sign in text)
    return [name for name in _BOOKKEEPING if not re.search(rf"\b{name}\b", text)]


class Performance:
    def __init__(self, tape: Tape, kind: type[Local], about: Json, plan: Json) -> None:
        tape.rewind()
        self._tape, self._plan, self._scratch = tape, plan, Path(tempfile.mkdtemp())
        self._folder = tempfile.mkdtemp()
        tape.spells(tape.root("folder", "tempfile.mkdtemp()", self._folder), self._folder)
        self._local = kind(tape, self._folder, about, plan)
        self._looks = [step["look"] for step in plan["steps"] if step.get("look")]
        self._got: list[Any] = []
        # What the trial's times and versions are here.
        self._numbers: dict[int, int] = {}

    def script(self, dropped: list[str]) -> str:
        """Its imports and its statements."""
        try:
            for step in self._plan["steps"]:
                self._tape.step += 1
                if step.get("look") or step.get("may_refuse"):
                    self._state_expectation()
                if step["step"] == "call":
                    self._call(step, dropped)
                else:
                    getattr(self, f"_{step['step']}")(step)
            self._check()
            return Source(self._tape.nodes, self._local.QUESTIONS).text()
        finally:
            self._local.close()

    def _expected(self, key: str = "right") -> Any:
        return answers.as_seen(self._plan["expected"][key], self._looks[0])

    def _state_expectation(self) -> None:
        if not any(node.name == "expected" for node in self._tape.nodes):
            self._tape.root("expected", _literal(self._expected_or_rule()), None)

    def _expected_or_rule(self) -> Any:
        expected = self._plan["expected"]
        words = {"success": _SUCCESS, "refusal": _REFUSAL, "rule": expected.get("rule")}
        return words.get(expected["is"]) or self._expected()

    def _run(self, *lines: str, **known: Any) -> dict[str, Any]:
        """Runs statements of the script's own here too."""
        scope = {"folder": self._folder, **known}
        exec("import json, os, time; from pathlib import Path", scope)
        exec(" ".join(lines) if lines[0].endswith(":") else "\n".join(lines), scope)
        for line in (*lines, "") if lines[0].endswith(":") else lines:
            self._tape.line(line)
        return scope

    def _age(self, step: Json) -> None:
        if step["wait_s"] is not None:
            self._run(f"time.sleep({step['wait_s']})")
        else:
            self._run(*(line.format(by_s=step["by_s"]) for line in _AGEING))

    def _moment(self, step: Json) -> None:
        self._run(_PAUSE)
        ms = self._numbers[step["ms"]] = time.time_ns() // 1_000_000
        now = datetime.fromtimestamp(ms // 1000, timezone.utc).replace(microsecond=ms % 1000 * 1000)
        name = f"moment{self._tape.step}"
        node = self._tape.root(name, "datetime.datetime.now(datetime.timezone.utc)", now)
        self._tape.stands_for(node, now)
        self._tape.stands_for(self._tape.derived("int(", node, ".timestamp() * 1000)"), ms)
        self._tape.spells(node, now.isoformat(), ".isoformat()")
        self._tape.spells(node, f"{now:%F %T.%f}"[:-3], ":%F %T.%f")
        self._run(_PAUSE)

    def _version(self, step: Json) -> None:
        self._numbers[step["version"]] = self._local.newest_version(step["version"])

    def _files(self, _step: Json) -> None:
        self._got.append(self._run(f"got = {_DATA_FILES}")["got"])

    def _nulls(self, step: Json) -> None:
        lines = (line.format(column=step["column"]) for line in _STATED_NULLS)
        self._got.append(self._run(*lines, expected=self._expected())["got"])

    def _task(self, task: Json, dropped: list[str]) -> Json:
        operation = dict(task["operation"])
        if operation["op"] == "create":
            operation["columns"] = [it for it in operation["columns"] if it["name"] not in dropped]
        if "rows" in operation:
            with pa.ipc.open_stream(operation["rows"]) as stream:
                rows = stream.read_all()
            rows = rows.select([name for name in rows.column_names if name not in dropped])
            operation["rows"] = str(self._scratch / f"{task['id']}.arrows")
            with pa.ipc.new_stream(operation["rows"], rows.schema) as stream:
                stream.write_table(rows)
        for key in ("at", "to", "times", "version", "after", "through", "cutoff_ms"):
            if key in operation:
                operation[key] = self._here(operation[key])
        output = str(self._scratch / "answer.arrows")
        return {**task, "operation": operation, "table": self._local.address, "output": output}

    def _here(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._here(it) for key, it in value.items()}
        if isinstance(value, list):
            return [*map(self._here, value)]
        return self._numbers.get(value, value)

    def _call(self, step: Json, dropped: list[str]) -> None:
        look, tape = step["look"] or {}, self._tape
        driver, task = self._local.driver(step["actor"]), self._task(step["task"], dropped)
        if look.get("look") == "outcome":
            tape.line("try:")
            try:
                driver.perform(task)
                error, got = "Exception", _SUCCESS
            except Failure as failure:
                is_panic = not isinstance(failure.__cause__ or failure, Exception)
                error, got = "BaseException" if is_panic else "Exception", str(failure)
            self._got.append(got)
            is_wanted = self._plan["expected"]["is"] == "refusal"
            noted = f"got = {_REFUSAL!r}" if is_wanted else "got = repr(error)"
            caught = f"except {error}:" if is_wanted else f"except {error} as error:"
            for line in (f"got = {_SUCCESS!r}", "", caught, noted, ""):
                tape.line(line)
            return
        with self._refusal_allowed(step):
            driver.perform(task)
            if look:
                self._look(look, task["operation"].get("count", False))

    @contextmanager
    def _refusal_allowed(self, step: Json) -> Iterator[None]:
        if step["may_refuse"]:
            self._tape.line("try:")
        yield
        if step["may_refuse"]:
            outcome = "got = expected" if step["look"] else f"expected = {self._if_refused()}"
            for line in ("", "except Exception as error:", "print('refused:', error)", outcome, ""):
                self._tape.line(line)

    def _if_refused(self) -> str:
        return _literal(self._expected("if_refused"))

    def _look(self, look: Json, is_counted: bool) -> None:
        """Finds the call that gave the answer. What the driver then did with it is left out."""
        local, nodes = self._local, self._tape.nodes
        kind = int if is_counted else object if look["look"] == "versions" else local.ANSWER
        is_rows = kind is local.ANSWER
        calls = [it for it in nodes if it.kind == "call" and isinstance(it.value, kind)]
        answer: Node = calls[-1]
        del nodes[nodes.index(answer) + 1 :]
        if look["look"] == "rows":
            before, after = answers.around_rows(look, local.ROWS)
        elif look["look"] == "versions":
            before, after = local.VERSIONS
        else:
            before, after = (f"len({local.ROWS[0]}", f"{local.ROWS[1]})") if is_rows else ("", "")
        name = _NAMES[len(self._got)] if len(self._looks) > 1 else "got"
        self._tape.derived(before, answer, after, name)
        self._got.append(eval(f"{before}answer{after}", {"answer": answer.value}))

    def _check(self) -> None:
        """It must go wrong here as it did in the trial, or the script would show something else."""
        expected, got, line = self._plan["expected"], self._got, self._tape.line
        seen = [*map(answers.as_seen, self._plan["seen"], self._looks)]
        if expected["is"] == "success":
            got, seen = ([text.partition(":")[0] for text in it] for it in (got, seen))
        if expected["is"] == "refusal":
            seen = [_SUCCESS]
        if seen and not answers.are_same(got, seen):
            raise NotShown(f"the trial had {seen}, and the folder has {got}")
        if expected["is"] == "answer" and answers.are_same(got[0], self._expected()):
            raise NotShown("the folder has what is expected")
        if len(got) > 1:
            line(f"got = [{', '.join(_NAMES[: len(got)])}]")
        line("print('expected:', expected)")
        line("print('got:     ', got, flush=True)")
        if expected["is"] == "rule":
            is_right = f"got != {_literal(seen if len(seen) > 1 else seen[0])}"
        elif expected["is"] == "answer" and answers.need_spelling(got, self._expected()):
            is_right = "repr(got) == repr(expected)"
        else:
            is_right = "got == expected"
        line(self._local.EXIT.format(f"0 if {is_right} else 1"))


def _literal(value: Any) -> str:
    return literals.literal(value, lambda _: None)
