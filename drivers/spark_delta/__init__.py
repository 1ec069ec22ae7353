"""Delta on the Spark engine."""
