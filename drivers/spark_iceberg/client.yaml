name: spark-iceberg
format: iceberg
source: {maven: {engine: spark}}
format_versions: [2, 3]

releases:
  # Before 1.10, orphan removal can list files only through Hadoop.
  - since: "1.4"
    packages: [pyspark==3.5.10, pyarrow]
    jars:
      - org.apache.iceberg:iceberg-spark-runtime-{spark}_{scala}:{version}
      - org.apache.iceberg:iceberg-aws-bundle:{version}
      - org.apache.hadoop:hadoop-aws:{hadoop}
  - since: "1.10"
    packages: [pyspark==4.0.5, pyarrow]
    jars: &iceberg
      - org.apache.iceberg:iceberg-spark-runtime-{spark}_{scala}:{version}
      - org.apache.iceberg:iceberg-aws-bundle:{version}
  - {since: "1.11", packages: [pyspark==4.1.4, pyarrow], jars: *iceberg}

promises:
  - isolation: {append: commit_order, delete: commit_order, update: commit_order, upsert: commit_order}
    source: >-
      apache/iceberg, docs/docs/configuration.md: the defaults of `write.delete.isolation-level`,
      `write.update.isolation-level` and `write.merge.isolation-level` are serializable. An overwrite
      has no level unless it is given the write option `isolation-level`.

  - removes_orphans: [data, delete_file, manifest]
    source: >-
      apache/iceberg, docs/docs/spark-procedures.md: `remove_orphan_files` removes the files that no
      metadata file of the table refers to.

  - with_property: {write.delete.isolation-level: snapshot}
    in_any_spelling: true
    isolation: {delete: snapshot}
    source: &iceberg-levels >-
      apache/iceberg, docs/docs/configuration.md: each of these properties is serializable or snapshot.

  - with_property: {write.update.isolation-level: snapshot}
    in_any_spelling: true
    isolation: {update: snapshot}
    source: *iceberg-levels

  - with_property: {write.merge.isolation-level: snapshot}
    in_any_spelling: true
    isolation: {upsert: snapshot}
    source: *iceberg-levels

  - one_engine: true
    sql_nulls: true
    source: >-
      spark.apache.org/docs/latest/sql-ref-null-semantics.html: a comparison with null is unknown, and the
      WHERE of any statement keeps the rows for which it is true.
