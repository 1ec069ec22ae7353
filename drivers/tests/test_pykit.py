import io
import json
from unittest.mock import Mock

import pytest

from drivers import pykit


def answer(driver, request):
    replies = io.BytesIO()
    pykit.serve(driver, {}, io.BytesIO(json.dumps(request).encode()), replies)
    return json.loads(replies.getvalue())


@pytest.mark.parametrize(
    ("error", "outcome"),
    [(pykit.Failure("refused", OSError("lost")), "refused"), (KeyError("lost"), "broken")],
)
def test_only_the_librarys_errors_count_against_the_client(error, outcome):
    done = answer(Mock(perform=Mock(side_effect=error)), {"type": "perform", "id": 7})
    assert (done["id"], done["outcome"]) == (7, outcome)
    assert "lost" in done["error"]


def test_a_connection_that_cannot_be_used_is_rejected():
    driver = Mock(connect=Mock(side_effect=pykit.Rejected("no such setting")))
    assert answer(driver, {"type": "connect"}) == {"type": "rejected", "error": "no such setting"}
