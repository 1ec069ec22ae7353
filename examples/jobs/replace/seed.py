"""Makes a table of prices, and tomorrow's price list."""

import pyarrow as pa
from pyiceberg.catalog import load_catalog

catalog = load_catalog("default")
catalog.create_namespace("shop")
for name, markup in [("prices", 0), ("price_list", 5)]:
    rows = pa.table({"item": range(50), "cents": [100 + markup + it for it in range(50)]})
    catalog.create_table(f"shop.{name}", rows.schema).append(rows)
