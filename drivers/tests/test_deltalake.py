import pyarrow as pa
import pytest
from deltalake.exceptions import CommitFailedError, DeltaError

from drivers.deltalake import convert
from drivers.deltalake.connection import Connection
from drivers.deltalake.failure import library_errors
from drivers.pykit import Failure, Rejected


@pytest.mark.parametrize(
    ("error", "several_commits", "outcome"),
    [
        (CommitFailedError("Failed to commit transaction: 15"), False, "refused"),
        (CommitFailedError("Failed to commit transaction: 15"), True, "unknown"),
        (CommitFailedError("Generic S3 error: 500"), False, "unknown"),
        (DeltaError("Unsupported reader features required"), False, "unsupported"),
    ],
)
def test_an_error_is_a_refusal_only_if_nothing_can_have_landed(error, several_commits, outcome):
    with pytest.raises(Failure) as raised, library_errors(several_commits):
        raise error
    assert raised.value.outcome == outcome


def test_a_setting_cannot_send_traffic_elsewhere():
    with pytest.raises(Rejected, match="AWS_ENDPOINT_URL"):
        Connection({"settings": {"AWS_ENDPOINT_URL": "http://127.0.0.1:9"}})


def test_a_filter_selects_the_rows_that_meet_all_its_conditions():
    rows = pa.table({"key": [1, 2, 3], "part": [None, None, "a"]})
    conditions = [{"column": "key", "is": "at_least", "value": 2}, {"column": "part", "is": "null"}]
    assert rows.filter(convert.expression(conditions))["key"].to_pylist() == [2]


def test_a_null_is_neither_in_a_list_nor_outside_it():
    rows = pa.table({"x": [1, 2, None]})
    listed = {"column": "x", "type": "long", "is": "in", "value": [1]}
    for condition, selected in [
        (listed, [1]),
        ({**listed, "is": "not_in"}, [2]),
        ({"not": [listed]}, [2]),
        ({"unknown": [listed]}, [None]),
    ]:
        assert rows.filter(convert.expression([condition]))["x"].to_pylist() == selected


def test_a_wrong_call_of_the_drivers_is_no_failure_of_the_library():
    with pytest.raises(TypeError), library_errors(False):
        convert.schema(None)
    with pytest.raises(Failure), library_errors(False):
        pa.scalar(1, pa.string())
