"""The drivers for Python clients. The lakequake binary holds their source."""
