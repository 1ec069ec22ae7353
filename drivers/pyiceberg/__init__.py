"""The driver for pyiceberg from PyPI."""
