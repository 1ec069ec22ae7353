"""Makes the customers, a log of changes to them, and how far that log has been applied."""

import pyarrow as pa
from deltalake import write_deltalake

LAKE = "s3://prod-lake/crm"

customers = {"customer_id": [1, 2, 3], "town": ["Bergen", "Porto", "Turku"]}
changes = {
    "sequence": [7, 8, 9, 10],
    "customer_id": [1, 2, 3, 4],
    "town": ["Bergen", "Braga", None, "Ghent"],
    "is_deleted": [False, False, True, False],
}
write_deltalake(f"{LAKE}/customers", pa.table(customers))
write_deltalake(f"{LAKE}/changes", pa.table(changes))
write_deltalake(f"{LAKE}/watermark", pa.table({"sequence": [7]}))
