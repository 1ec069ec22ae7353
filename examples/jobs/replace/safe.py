"""Replaces the prices in one commit."""

from pyiceberg.catalog import load_catalog

catalog = load_catalog("default")
rows = catalog.load_table("shop.price_list").scan().to_arrow()
with catalog.load_table("shop.prices").transaction() as prices:
    prices.delete("true")
    prices.append(rows)
