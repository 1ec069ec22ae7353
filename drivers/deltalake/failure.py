"""What deltalake's errors say about the outcome."""

from __future__ import annotations

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from deltalake.exceptions import CommitFailedError, DeltaError, SchemaMismatchError

from ..pykit import Failure

# `CommitFailedError` also wraps a storage error on the commit request, which may have landed.
# So only these texts count as the library's word that nothing was committed.
_COMMIT_REFUSALS = (
    "Failed to commit transaction",
    "Tried committing existing table version",
    "Delta table is append-only",
)
_TABLE_EXISTS = "A Delta Lake table already exists at that location"
# Texts of the checks that come before any work: of the table's protocol, and of its change feed.
_CANNOT = re.compile(
    "Unsupported (table|reader|writer) features required|does not have change data enabled"
    "|table's (minimum reader version|min_writer_version)"
    "|table (has set these|requires) (reader|writer) feature"
)


@contextmanager
def library_errors(several_commits: bool) -> Iterator[None]:
    """For a call that commits more than once, a refusal speaks of its last commit alone."""
    try:
        yield
    except Failure:
        raise
    # A Rust panic is no `Exception`.
    except BaseException as error:
        if _is_a_wrong_call(error):
            raise
        outcome = _outcome(error)
        if several_commits and outcome == "refused":
            outcome = "unknown"
        raise Failure(outcome, error) from error


def _is_a_wrong_call(error: BaseException) -> bool:
    """Such an error is the driver's, unless the library raised it on its own way."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    is_ours = not frame.f_globals.get("__name__", "").startswith(("deltalake", "pyarrow"))
    return is_ours and isinstance(error, AttributeError | KeyError | NameError | TypeError)


def _outcome(error: BaseException) -> str:
    text = str(error)
    if isinstance(error, CommitFailedError) and any(words in text for words in _COMMIT_REFUSALS):
        return "refused"
    if isinstance(error, SchemaMismatchError):
        return "refused"
    if isinstance(error, DeltaError) and _TABLE_EXISTS in text:
        return "refused"
    if isinstance(error, DeltaError) and _CANNOT.search(text):
        return "unsupported"
    return "unknown"
