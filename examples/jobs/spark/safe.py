"""Merges into the first table, and derives the second from it. Both steps can be repeated."""

import session

spark = session.start()
spark.sql(
    """MERGE INTO lake.shop.sales old USING lake.shop.incoming new ON old.sale_id = new.sale_id
    WHEN NOT MATCHED THEN INSERT *"""
)
spark.sql(
    "INSERT OVERWRITE lake.shop.totals SELECT day, sum(cents) FROM lake.shop.sales GROUP BY day"
)
