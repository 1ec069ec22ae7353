from unittest.mock import MagicMock

import pytest

from drivers.spark import convert, failure
from drivers.spark.engine import Engine, Installation
from drivers.spark.placeholders import placeholders
from drivers.spark_delta.table import Table as Delta
from drivers.spark_hudi.table import Table as Hudi
from drivers.spark_iceberg.table import Table as Iceberg

ADDRESS = {"location": "s3://bucket/t", "namespace": "space", "name": "t"}


@pytest.mark.parametrize(("version", "has_feature"), [(6, False), (7, True)])
def test_delta_gets_the_table_feature_that_protocol_7_needs(version, has_feature):
    session = MagicMock()
    Delta(session, "delta", ADDRESS).upgrade({"format_version": version})
    [statement] = session.sql.call_args.args
    assert f"'delta.minWriterVersion' = '{version}'" in statement
    assert ("'delta.feature.domainMetadata'" in statement) == has_feature


def test_a_stream_into_hudi_goes_by_its_own_name():
    table, writer = Hudi(MagicMock(), "hudi", ADDRESS), MagicMock()
    table._properties = {"hoodie.table.name": "t", "hoodie.table.version": "9"}
    table.start_stream(writer, "writer#2")
    options = writer.options.call_args.kwargs
    assert options["hoodie.datasource.write.streaming.checkpoint.identifier"] == "writer#2"


@pytest.mark.parametrize(("master", "is_thread"), [(None, True), ("spark://127.0.0.1:1", False)])
def test_no_file_system_that_hudi_writes_through_keeps_another_actors_endpoint(master, is_thread):
    engine = Engine.__new__(Engine)
    engine.installation = Installation("", "", "hudi", "", None, [], "", master, 1, None)
    engine._first, engine.jvm = MagicMock(), MagicMock()
    connection = dict.fromkeys(("endpoint", "region", "access_key", "secret_key"), "")
    session = engine.session(connection, is_thread)
    options = session.conf if is_thread else engine._first.sparkContext._jsc.hadoopConfiguration()
    for scheme in ("s3", "s3a", "hoodie-s3"):
        options.set.assert_any_call(f"fs.{scheme}.impl.disable.cache", "true")


def test_the_jars_follow_the_spark_that_is_installed():
    found = placeholders("4.4.1", ["hadoop-client-api-3.4.1", "spark-core_2.13-4.0.2"])
    assert found == {"version": "4.4.1", "spark": "4.0", "scala": "2.13", "hadoop": "3.4.1"}


def test_a_users_text_stays_text():
    assert convert.properties({"a\\": "it's"}) == r"'a\\' = 'it\'s'"
    assert convert.identifier("a`b") == "`a``b`"


def test_a_changelog_that_iceberg_refuses_for_a_map_column_is_unsupported():
    error = "java.lang.IllegalArgumentException: Identifier field is required as table contains"
    assert failure._outcome(Iceberg, [f"{error} unorderable columns: [c1]"]) == "unsupported"
    assert failure._outcome(Iceberg, [f"{error} something else"]) == "unknown"
