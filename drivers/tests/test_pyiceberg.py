from unittest.mock import MagicMock

import pyarrow as pa
import pytest

from drivers.pyiceberg import convert, driver, operations
from drivers.pyiceberg.connection import catalog_properties
from drivers.pykit import Rejected


def test_partition_fields_get_their_sources_and_names_of_their_own():
    schema = convert.schema([{"name": "items", "type": "list"}, {"name": "key", "type": "long"}])
    fields = [{"column": "key", "transform": it} for it in ("identity", {"bucket": 4})]
    spec = convert.partition_spec(fields, schema)
    assert [field.name for field in spec.fields] == ["key", "key_bucket_4"]
    assert {schema.find_column_name(field.source_id) for field in spec.fields} == {"key"}


@pytest.mark.parametrize("settings", [{"py-io-impl": "1"}, {"s3.request-timeout": "soon"}])
def test_only_timeouts_can_be_set(settings):
    with pytest.raises(Rejected):
        catalog_properties({"settings": settings})


def test_a_merged_schema_keeps_a_column_required():
    table = MagicMock()
    table.schema().fields = convert.schema([{"name": "a", "type": "long", "required": True}]).fields
    operations.append(
        table, {"rows": pa.table({"a": [None, 1], "b": [1, 2]}), "merge_schema": True}
    )
    update = table.transaction().__enter__().update_schema().__enter__()
    [merged] = update.union_by_name.call_args.args
    assert [field.nullable for field in merged] == [False, True]


def test_an_answer_with_views_is_written(tmp_path):
    rows = pa.table({"a": pa.array(["x", None], pa.string_view())})
    driver._write(rows, str(tmp_path / "rows"))
    assert pa.ipc.open_stream(tmp_path / "rows").read_all() == rows
