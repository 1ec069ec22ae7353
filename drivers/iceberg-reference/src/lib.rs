//! lakequake's own Iceberg client.
