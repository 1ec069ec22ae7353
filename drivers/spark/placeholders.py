"""Prints the values for the names of a client's jars. The argument is the client's release.

`spark` is the first two numbers of pyspark's version, which the user may have pinned. `scala` and
`hadoop` are the versions that this pyspark was built with.
"""

from __future__ import annotations

import importlib.metadata
import json
import sys


def placeholders(version: str, jars: list[str]) -> dict[str, str]:
    def after(start: str) -> str:
        for jar in jars:
            if jar.startswith(start):
                return jar.removeprefix(start)
        sys.exit(f"this pyspark has no jar that begins with {start}")

    scala, spark = after("spark-core_").split("-", 1)
    spark = ".".join(spark.split(".")[:2])
    hadoop = after("hadoop-client-api-")
    return {"version": version, "spark": spark, "scala": scala, "hadoop": hadoop}


if __name__ == "__main__":
    files = importlib.metadata.files("pyspark") or []
    jars = [file.stem for file in files if file.suffix == ".jar"]
    print(json.dumps(placeholders(sys.argv[1], jars)))
