"""Iceberg on the Spark engine."""
