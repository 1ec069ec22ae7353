"""Replaces the prices in two commits. Between them there are none."""

from pyiceberg.catalog import load_catalog

catalog = load_catalog("default")
rows = catalog.load_table("shop.price_list").scan().to_arrow()
prices = catalog.load_table("shop.prices")
prices.delete()
prices.append(rows)
