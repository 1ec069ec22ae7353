"""The driver for deltalake from PyPI."""
