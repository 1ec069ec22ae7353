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


def column_type(kind: str | Json) -> str:
    if isinstance(kind, str):
        return _TYPES.get(kind, kind)
    [(family, parts)] = kind.items()
    if family == "decimal":
        return f"decimal({parts[0]}, {parts[1]})"
    if family == "list":
        return f"array<{column_type(parts)}>"
    if family == "map":
        return f"map<{', '.join(map(column_type, parts))}>"
    return f"struct<{', '.join(f'{identifier(name)}: {column_type(it)}' for name, it in parts)}>"


def columns(definitions: list[Json]) -> str:
    def one(column: Json) -> str:
        required = " NOT NULL" if column.get("required") else ""
        return f"{identifier(column['name'])} {column_type(column['type'])}{required}"

    return ", ".join(map(one, definitions))


def assignments(clause: Json) -> list[str]:
    return [f"{identifier(name)} = {sql}" for name, sql in clause["set"].items()]


def merge(request: Json) -> str:
    """What follows `ON`, for the tables `target` and `source`."""
    if not (given := request.get("merge")):
        return (
            "target.key = source.key WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
        )
    words = [" AND ".join(f"target.{key} = source.{key}" for key in map(identifier, given["on"]))]
    for clause, sql in zip(given["clauses"], request["clauses"], strict=True):
        then = f"UPDATE SET {', '.join(assignments(sql)) or '*'}"
        if clause["when"] == "not_matched":
            then = "INSERT *"
        elif clause["then"] == "delete":
            then = "DELETE"
        condition = f" AND {sql['condition']}" if sql["condition"] else ""
        words.append(f"WHEN {clause['when'].replace('_', ' ').upper()}{condition} THEN {then}")
    return " ".join(words)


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
