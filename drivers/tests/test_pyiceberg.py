import pytest

from drivers.pyiceberg import convert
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
