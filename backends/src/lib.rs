//! The embedded S3 store and Iceberg REST catalog, and the MinIO launcher.
