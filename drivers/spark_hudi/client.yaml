name: spark-hudi
format: hudi
source: {maven: {engine: spark, index: "org.apache.hudi:hudi-io"}}
servers: [zookeeper]

releases:
  - since: "1.0"
    packages: [pyspark==3.5.10, pyarrow]
    jars:
      - org.apache.hudi:hudi-spark{spark}-bundle_{scala}:{version}
      - org.apache.hadoop:hadoop-aws:{hadoop}
  - since: "1.2.1"
    packages: [pyspark==4.0.5, pyarrow]
    jars:
      - org.apache.hudi:hudi-spark{spark}-bundle_{scala}:{version}
      - org.apache.hadoop:hadoop-aws:{hadoop}
      # Hudi's ZooKeeper lock fails on Spark 4's Guava. This one is Spark 3's.
      - com.google.guava:guava:14.0.1

calls:
  create: CREATE TABLE
  append: INSERT INTO
  append stream: writeStream
  overwrite: INSERT OVERWRITE
  delete: DELETE FROM
  update: UPDATE
  upsert: MERGE INTO
  read: SELECT
  read version: SELECT ... TIMESTAMP AS OF
  read timestamp: SELECT ... TIMESTAMP AS OF
  read_changes: hudi_table_changes
  history: show_commits
  compact: run_compaction or run_clustering
  expire: archive_commits
  vacuum: run_clean
  remove_orphans: run_clean
  restore: rollback_to_savepoint
  evolve_schema: ALTER TABLE
  upgrade: upgrade_table

promises:
  - isolation: {append: snapshot, overwrite: snapshot, delete: snapshot, update: snapshot, upsert: snapshot}
    single_writer_with: {hoodie.write.concurrency.mode: single_writer}
    source: >-
      hudi.apache.org/docs/concurrency_control: writers, table services and readers have snapshot
      isolation. Several writers need optimistic concurrency control and a lock provider, and two of
      them conflict only if they change the same file.

  - removes_orphans: [data]
    source: >-
      Hudi 1.2.0, HoodieFailedWritesCleaningPolicy.java: under the policy LAZY, the cleaner rolls back
      a failed write once its heartbeat has expired.

  - one_engine: true
    sql_nulls: true
    source: >-
      spark.apache.org/docs/latest/sql-ref-null-semantics.html: a comparison with null is unknown, and the
      WHERE of any statement keeps the rows for which it is true.
