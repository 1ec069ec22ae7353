"""The driver for Spark. Each table format is a module with a subclass of `table.Table`."""
