"""Inserts into two tables. If it fails at the second, the next run fills the first again."""

import session

spark = session.start()
spark.sql("INSERT INTO lake.shop.sales SELECT * FROM lake.shop.incoming")
spark.sql(
    "INSERT OVERWRITE lake.shop.totals SELECT day, sum(cents) FROM lake.shop.sales GROUP BY day"
)
