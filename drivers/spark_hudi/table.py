"""Hudi's tables, with the SQL and the procedures of its manual."""

from __future__ import annotations

import re
from functools import cached_property
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession, functions
from pyspark.sql.streaming import DataStreamWriter, StreamingQuery
from pyspark.sql.types import StructType

from ..pykit import Failure, Json
from ..spark import convert, table
from ..spark.engine import for_each_jvm
from . import zookeeper

_MODE = "hoodie.write.concurrency.mode"
_ON_READ = "hoodie.schema.on.read.enable"
_WRITE_VERSION = "hoodie.write.table.version"
_LOCK = "org.apache.hudi.client.transaction.lock.ZookeeperBasedImplicitBasePathLockProvider"
_VERSION_NAMES = {6: "SIX", 8: "EIGHT", 9: "NINE"}
_ALL = 2**31 - 1


class Table(table.Table):
    OPERATIONS = {
        "create": ["types"],
        "load": [],
        "append": ["stream"],
        "overwrite": ["filter", "dynamic"],
        "delete": ["predicates"],
        "update": ["set", "predicates"],
        "upsert": [],
        "read": ["version", "timestamp", *table.SCANS],
        "read_changes": ["appends_only", "all_changes"],
        "history": [],
        "compact": ["filter", "z_order"],
        "expire": ["cutoff"],
        "vacuum": ["cutoff"],
        "remove_orphans": ["cutoff"],
        "restore": ["version"],
        "evolve_schema": ["add", "drop", "rename", "widen", "types"],
        "upgrade": [],
    }
    STARTUP = {
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.kryo.registrator": "org.apache.spark.HoodieSparkKryoRegistrar",
        "spark.sql.extensions": "org.apache.spark.sql.hudi.HoodieSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.hudi.catalog.HoodieCatalog",
        # To measure objects, Hudi would start further JVMs that try in vain to attach to this one.
        **for_each_jvm(
            "defaultJavaOptions", "-Djol.skipDynamicAttach=true -Djol.skipHotspotSAAttach=true"
        ),
    }
    ECONOMIES = {
        _MODE: "optimistic_concurrency_control",
        # A killed holder keeps its lock this long, and the default is a minute.
        "hoodie.write.lock.zookeeper.session_timeout_ms": "10000",
        # By default a writer waits for the lock for nearly an hour.
        "hoodie.write.lock.client.num_retries": "1",
        # It is a second table, which each commit writes too.
        "hoodie.metadata.enable": "false",
        # Otherwise an append rewrites the smallest file. All files here are small, so any two
        # appends would conflict.
        "hoodie.parquet.small.file.limit": "0",
        # It would listen on every interface.
        "hoodie.embed.timeline.server": "false",
        # Otherwise the first write upgrades an older table.
        "hoodie.write.auto.upgrade": "false",
        # A streaming query would compact in a thread that outlives it.
        "hoodie.datasource.write.streaming.disable.compaction": "true",
    }
    # The Curator in Hudi's bundle calls a method that the Guava of Spark 4 has lost.
    AHEAD = ("guava",)
    SETTINGS = table.Table.SETTINGS | dict.fromkeys(
        (
            _MODE,
            "hoodie.clean.automatic",
            "hoodie.clean.commits.retained",
            "hoodie.client.heartbeat.interval_in_ms",
            "hoodie.clustering.plan.strategy.target.file.max.bytes",
            "hoodie.compact.inline.max.delta.commits",
            "hoodie.datasource.write.reconcile.schema",
            "hoodie.datasource.write.schema.allow.auto.evolution.column.drop",
            "hoodie.merge.allow.duplicate.on.inserts",
            "hoodie.metadata.enable",
            "hoodie.metadata.index.column.stats.enable",
            "hoodie.parquet.small.file.limit",
            _ON_READ,
            "hoodie.write.concurrency.schema.conflict.resolution.enable",
            "hoodie.write.lock.client.num_retries",
            "hoodie.write.lock.wait_time_ms",
            "hoodie.write.lock.zookeeper.session_timeout_ms",
        ),
        "",
    )
    WORDS = ("single_writer",)
    FORMAT_VERSIONS = [*_VERSION_NAMES]
    VERSION_PROPERTY = _WRITE_VERSION
    REFUSALS = (
        r"^[\w.]+\.Hoodie(WriteConflict|ClusteringUpdate)Exception",
        r"^[\w.]+\.TableAlreadyExistsException",
    )
    LIMITS = (r"HoodieException: Spark speculative execution is enabled",)

    @classmethod
    def session_options(cls, connection: Json) -> dict[str, str]:
        """A single writer is Hudi's default, and takes no lock."""
        return {} if connection["settings"].get(_MODE) == "single_writer" else _locking()

    @classmethod
    def local_options(cls, folder: Path) -> dict[str, str]:
        """One process needs no lock."""
        return {
            name: it for name, it in cls.ECONOMIES.items() if name != _MODE and "lock" not in name
        }

    @classmethod
    def rehearsal_options(cls, folder: Path) -> dict[str, str]:
        return _locking()

    @classmethod
    def forget(cls, session: SparkSession) -> None:
        catalog = _catalog(session)
        names = catalog.listTables("default").iterator()
        while names.hasNext():
            catalog.dropTable("default", names.next(), True, False)

    @property
    def name(self) -> str:
        return convert.identifier(self._registered())

    def _registered(self) -> str:
        """Hudi's SQL needs a table in Spark's catalog, so the first use puts it there."""
        name: str = self.address["name"]
        if not _catalog(self.session).tableExists("default", name):
            location = convert.literal(self.location)
            self.sql(f"CREATE TABLE {convert.identifier(name)} USING hudi LOCATION {location}")
        return name

    def reopen(self) -> None:
        _catalog(self.session).dropTable("default", self.address["name"], True, False)
        self.session._jsparkSession.sessionState().catalog().invalidateAllCachedTables()

    def create(self, request: Json) -> None:
        for key in request["properties"]:
            if not key.startswith("hoodie.table."):
                raise Failure("unsupported", f"a Hudi table does not keep the property `{key}`")
        if request.get("format_version") is not None:
            _version_name(request["format_version"])
        name, columns = (
            convert.identifier(self.address["name"]),
            convert.columns(request["columns"]),
        )
        location = f"LOCATION {convert.literal(self.location)}"
        self.sql(f"CREATE TABLE {name} ({columns}) {self.creation(request)} {location}")

    def append(self, request: Json) -> None:
        self._insert("INTO", request["rows"])

    def start_stream(self, writer: DataStreamWriter, app: str) -> StreamingQuery:
        options = {
            **self._options(),
            "hoodie.table.name": self._properties["hoodie.table.name"],
            "hoodie.datasource.write.operation": "insert",
            # With several writers, the sink finds its own last batch by this name.
            "hoodie.datasource.write.streaming.checkpoint.identifier": app,
        }
        return super().start_stream(writer.options(**options), app)

    def overwrite(self, request: Json) -> None:
        rows, partition = request["rows"], ""
        if conditions := request["filter"]:
            [first, *others] = conditions
            partitioning = self._properties.get("hoodie.table.partition.fields")
            if others or first["is"] != "equal" or first["column"] != partitioning:
                raise Failure("unsupported", "Hudi overwrites only whole partitions")
            rows = rows.drop(first["column"])
            partition = f"PARTITION ({request['predicate']})"
        mode = "dynamic" if request["dynamic"] else "static"
        self.session.conf.set("spark.sql.sources.partitionOverwriteMode", mode)
        self._insert("OVERWRITE", rows, partition)

    def read(self, request: Json) -> DataFrame:
        at, travel = request.get("at") or {}, ""
        if "version" in at:
            travel = f"TIMESTAMP AS OF {convert.literal(str(at['version']))}"
        elif "timestamp" in at:
            travel = convert.as_of(at)
        return _plain(self.sql(f"SELECT * FROM {self.name} {travel} {convert.where(request)}"))

    def read_changes(self, request: Json) -> DataFrame:
        has_change_data = self._properties.get("hoodie.table.cdc.enabled") == "true"
        if not (request["appends_only"] or has_change_data):
            raise Failure("unsupported", "without change data, Hudi's feed leaves out deletes")
        bounds = [str(request["after"]), str(request["through"])]
        # From table version 8 on, the query goes by the times at which instants completed.
        if self._version >= 8:
            completed = {row.commit_time: row.state_transition_time for row in self._commits()}
            if not completed.keys() >= set(bounds):
                raise Failure("unknown", "`show_commits` no longer lists the instant")
            bounds = [completed[bound] for bound in bounds]
        kind = "latest_state" if request["appends_only"] else "cdc"
        arguments = ", ".join(map(convert.literal, [self.address["name"], kind, *bounds]))
        feed = self.sql(f"SELECT * FROM hudi_table_changes({arguments})")
        if request["appends_only"]:
            return _plain(feed)
        schema = _plain(self.session.table(self.name)).schema
        return _images(feed, "before", schema, "delete").union(
            _images(feed, "after", schema, "insert")
        )

    def newest_version(self) -> int:
        newest = f"CALL show_commits(table => {convert.literal(self._registered())}, limit => 1)"
        return int(self.sql(newest).first()[0])

    def history(self, _request: Json) -> list[int]:
        return [int(row.commit_time) for row in self._commits()]

    def compact(self, request: Json) -> None:
        """Merges log files into their base files or, if there are none, clusters small files."""
        is_plain = not (request["filter"] or request["z_order"])
        if is_plain and self._properties["hoodie.table.type"] == "MERGE_ON_READ":
            # Unless told so, it waits for five delta commits.
            at_once = "hoodie.compact.inline.max.delta.commits=1"
            if self._call("run_compaction", op="run", options=at_once):
                return
        arguments = (
            {"order": "key,origin", "order_strategy": "z-order"} if request["z_order"] else {}
        )
        if request["filter"]:
            arguments["predicate"] = request["predicate"]
        self._call("run_clustering", **arguments)

    def expire(self, request: Json) -> None:
        kept = self._commits_since(request["cutoff_ms"]) + 2
        # This procedure takes options only from 1.2.1 on.
        options = ",".join(f"{name}={value}" for name, value in self._options().items())
        self._call(
            "archive_commits",
            min_commits=kept,
            max_commits=kept + 1,
            retain_commits=1,
            options=options,
        )

    def vacuum(self, request: Json) -> None:
        """A clean also rolls back the writes whose heartbeat has stopped.

        Its policy by time takes whole hours from the clock, so the cut-off becomes a count.
        """
        if recent := self._commits_since(request["cutoff_ms"]):
            self._call("run_clean", clean_policy="KEEP_LATEST_COMMITS", retain_commits=recent)
        else:
            self._call(
                "run_clean", clean_policy="KEEP_LATEST_FILE_VERSIONS", file_versions_retained=1
            )

    remove_orphans = vacuum

    def restore(self, request: Json) -> None:
        """Hudi restores only to a savepoint, which would then hold back every clean."""
        instant = str(request["to"]["version"])
        if instant not in (row.savepoint_time for row in self._call("show_savepoints")):
            self._do("create_savepoint", commit_time=instant)
        self._do("rollback_to_savepoint", instant_time=instant)
        self._do("delete_savepoint", instant_time=instant)

    def evolve_schema(self, request: Json) -> None:
        if request["change"] != "add" and self.session.conf.get(_ON_READ, None) != "true":
            raise Failure("unsupported", f"Hudi can only add a column without `{_ON_READ}`")
        super().evolve_schema(request)

    def upgrade(self, request: Json) -> None:
        wanted = request["format_version"]
        # The procedure would also go down.
        if wanted > self._version:
            self._do("upgrade_table", to_version=_version_name(wanted))

    def _insert(self, how: str, rows: DataFrame, partition: str = "") -> None:
        rows.createOrReplaceTempView("incoming")
        columns = ", ".join(map(convert.identifier, rows.columns))
        self.sql(f"INSERT {how} {self.name} {partition} ({columns}) SELECT {columns} FROM incoming")

    def _call(self, procedure: str, **arguments: int | str) -> list[Any]:
        named = {"table": self._registered(), **arguments}
        listed = ", ".join(f"{name} => {convert.literal(value)}" for name, value in named.items())
        return list(self.sql(f"CALL {procedure}({listed})").collect())

    def _do(self, procedure: str, **arguments: str) -> None:
        """For a procedure that reports a failure in its result."""
        [[is_done]] = self._call(procedure, **arguments)
        if not is_done:
            raise Failure("unknown", f"`{procedure}` returned false")

    def _options(self) -> dict[str, str]:
        """The session's settings, for the calls that ignore them."""
        session = {**self.session.conf.getAll, _WRITE_VERSION: str(self._version)}
        return {name: value for name, value in session.items() if name.startswith("hoodie.")}

    def _commits(self) -> list[Any]:
        return self._call("show_commits", limit=_ALL)

    def _commits_since(self, ms: int) -> int:
        instant = re.sub(r"\D", "", convert.time(ms))
        return sum(row.state_transition_time > instant for row in self._commits())

    @cached_property
    def _properties(self) -> dict[str, str]:
        return dict(self._call("show_table_properties", limit=_ALL))

    @property
    def _version(self) -> int:
        return int(self._properties["hoodie.table.version"])


def _locking() -> dict[str, str]:
    """What the manual adds for several writers."""
    return {
        "hoodie.clean.failed.writes.policy": "LAZY",
        "hoodie.write.lock.provider": _LOCK,
        "hoodie.write.lock.zookeeper.url": zookeeper.address_file().read_text(),
    }


def _catalog(session: SparkSession) -> Any:
    """All sessions share it. Unlike `DROP TABLE`, a call on it sends nothing to the store."""
    return session._jsparkSession.sharedState().externalCatalog()


def _version_name(version: int) -> str:
    if version not in _VERSION_NAMES:
        raise Failure("unsupported", "Hudi writes the table versions 6, 8 and 9")
    return _VERSION_NAMES[version]


def _plain(rows: DataFrame) -> DataFrame:
    return rows.drop(*(name for name in rows.columns if name.startswith("_hoodie_")))


def _images(feed: DataFrame, side: str, schema: StructType, change: str) -> DataFrame:
    """The feed has each row as JSON, as it was before its change and after."""
    rows = feed.select(functions.from_json(side, schema).alias("row")).where("row.key IS NOT NULL")
    return rows.select("row.*", functions.lit(change).alias("_change_type"))
