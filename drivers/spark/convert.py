"""The protocol's names, texts, types and times in Spark's SQL."""

from __future__ import annotations

from datetime import datetime, timedelta, timezone

from ..pykit import Json

_TYPES = {
    "long": "bigint",
    "decimal": "decimal(18, 4)",
    "list": "array<bigint>",
    "struct": "struct<a: bigint, b: string>",
    "map": "map<string, bigint>",
}


def identifier(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def literal(value: int | str) -> str:
    if isinstance(value, int):
        return str(value)
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"


def time(ms: int) -> str:
    """As a text in UTC, which is the session's zone."""
    moment = datetime.fromtimestamp(0, timezone.utc) + timedelta(milliseconds=ms)
    return literal(moment.replace(tzinfo=None).isoformat(" ", "milliseconds"))


def column_type(name: str) -> str:
    return _TYPES.get(name, name)


def columns(definitions: list[Json]) -> str:
    return ", ".join(f"{identifier(c['name'])} {column_type(c['type'])}" for c in definitions)


def properties(given: dict[str, str]) -> str:
    return ", ".join(f"{literal(name)} = {literal(value)}" for name, value in given.items())


def partition_field(field: Json) -> str:
    column, transform = identifier(field["column"]), field["transform"]
    if isinstance(transform, str):
        return column if transform == "identity" else f"{transform}s({column})"
    [(name, width)] = transform.items()
    return f"{name}({width}, {column})"


def where(request: Json) -> str:
    return f"WHERE {request['predicate']}" if request["predicate"] else ""


def as_of(at: Json | None) -> str:
    if not at:
        return ""
    if "timestamp" in at:
        return f"TIMESTAMP AS OF {time(at['timestamp'])}"
    return f"VERSION AS OF {literal(at['version'] if 'version' in at else at['ref'])}"
