"""Hudi on the Spark engine."""
