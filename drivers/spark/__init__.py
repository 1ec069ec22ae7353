"""The Spark engine. Each client on it has a folder, with a subclass of `table.Table`."""
