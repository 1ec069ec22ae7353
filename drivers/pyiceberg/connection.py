"""From a connection and its settings to the properties of pyiceberg's catalog."""

from __future__ import annotations

import re

from ..pykit import Json, Rejected
from . import releases

# Both are numbers of seconds. The library's other properties choose an address, an identity or code
# to run. Its commit retries and isolation levels are table properties.
_SETTINGS = ("s3.connect-timeout", "s3.request-timeout")


def catalog_properties(connection: Json) -> dict[str, str]:
    known = [name for name in _SETTINGS if releases.has_file_io_property(name)]
    for name, value in connection["settings"].items():
        if name not in known:
            raise Rejected(f"this pyiceberg takes no setting `{name}`; it has: {', '.join(known)}")
        if not re.fullmatch(r"\d+(\.\d+)?", value):
            raise Rejected(f"the setting `{name}` must be a number of seconds")
    return {
        **connection["settings"],
        "uri": connection["catalog"],
        "py-io-impl": "pyiceberg.io.pyarrow.PyArrowFileIO",
        "s3.endpoint": connection["endpoint"],
        "s3.region": connection["region"],
        "s3.access-key-id": connection["access_key"],
        "s3.secret-access-key": connection["secret_key"],
    }
