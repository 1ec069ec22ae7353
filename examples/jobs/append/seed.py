"""Makes the orders so far, and the batch that is to be loaded tonight."""

import os

import pyarrow as pa
from deltalake import write_deltalake

ROOT = os.environ["LAKEQUAKE_ROOT"]


def orders(ids: range) -> pa.Table:
    return pa.table({"order_id": ids, "cents": [100 + 7 * it for it in ids]})


write_deltalake(f"{ROOT}/orders", orders(range(1000)))
write_deltalake(f"{ROOT}/batch", orders(range(1000, 1120)))
