"""What a script looks at, and the trial's values in the form in which it will see them."""

from __future__ import annotations

from typing import Any

from ..pykit import Json, arrow


def around_rows(look: Json, rows: tuple[str, str]) -> tuple[str, str]:
    """The code before and after a read's answer that gives the sorted values of some columns."""
    names = [column["name"] for column in look["columns"]]
    cells = ", ".join(f"row[{name!r}]" for name in names)
    start = f"({cells})" if len(names) > 1 else cells
    only = " if row['_change_type'] in ('insert', 'update_postimage')" if look["only_added"] else ""
    only += f" if row['key'] in {look['keys']}" if look["keys"] else ""
    if names == ["key"]:
        return f"sorted({start} for row in {rows[0]}", f"{rows[1]}{only})"
    return f"sorted(({start} for row in {rows[0]}", f"{rows[1]}{only}), key=str)"


def as_seen(answer: Any, look: Json) -> Any:
    """The plan has rows as lists of the protocol's values."""
    if look["look"] != "rows":
        return answer
    rows = [tuple(map(_value, row, look["columns"])) for row in answer]
    if len(look["columns"]) > 1:
        return sorted(rows, key=str)
    is_key = look["columns"][0]["name"] == "key"
    return sorted((row[0] for row in rows), key=None if is_key else str)


def _value(given: Any, column: Json) -> Any:
    if not isinstance(given, dict):
        return given
    [(family, content)], parts = given.items(), column.get("parts", [])
    if family == "list":
        return [_value(item, parts[0]) for item in content]
    if family == "map":
        return [tuple(map(_value, entry, parts)) for entry in content]
    if family == "struct":
        return {part["name"]: _value(dict(content).get(part["name"]), part) for part in parts}
    return arrow.value(given, column["type"])


def need_spelling(*answers: Any) -> bool:
    """Whether `==` would take a NaN for another value than itself, or -0.0 for 0.0."""

    def has_such(value: Any) -> bool:
        if isinstance(value, list | tuple | dict):
            return any(map(has_such, value.values() if isinstance(value, dict) else value))
        return isinstance(value, float) and repr(value) in ("nan", "-0.0")

    return has_such(answers)


def are_same(one: Any, other: Any) -> bool:
    return repr(one) == repr(other) if need_spelling(one, other) else bool(one == other)
