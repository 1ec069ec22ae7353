"""Makes a day's incoming sales, and the two tables that they go to."""

import pyarrow as pa
from pyiceberg.catalog import load_catalog

catalog = load_catalog("default")
catalog.create_namespace("shop")
sales = pa.table({"sale_id": range(40), "day": ["2026-03-01"] * 40, "cents": range(100, 140)})
catalog.create_table("shop.incoming", sales.schema).append(sales)
catalog.create_table("shop.sales", sales.schema)
catalog.create_table("shop.totals", pa.schema([("day", pa.string()), ("cents", pa.int64())]))
