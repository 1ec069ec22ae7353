# For each client, the Spark that fits a release and the jars that it needs. The last entry whose
# `since` is not above the release applies. The first jar is the format's library.
#
# {version} is the release. {spark} is the first two numbers of pyspark's version, which the user may
# have pinned, and {scala} and {hadoop} are the versions that this pyspark was built with.

spark-iceberg:
  # Before 1.10, orphan removal can list files only through Hadoop.
  - since: "1.4"
    pyspark: 3.5.10
    jars:
      - org.apache.iceberg:iceberg-spark-runtime-{spark}_{scala}:{version}
      - org.apache.iceberg:iceberg-aws-bundle:{version}
      - org.apache.hadoop:hadoop-aws:{hadoop}
  - since: "1.10"
    pyspark: 4.0.5
    jars: &iceberg
      - org.apache.iceberg:iceberg-spark-runtime-{spark}_{scala}:{version}
      - org.apache.iceberg:iceberg-aws-bundle:{version}
  - {since: "1.11", pyspark: 4.1.4, jars: *iceberg}

spark-delta:
  - since: "3.2.1"
    pyspark: 3.5.10
    jars: &delta
      - io.delta:delta-spark_{scala}:{version}
      - org.apache.hadoop:hadoop-aws:{hadoop}
  - {since: "4.0", pyspark: 4.0.5, jars: *delta}
  - since: "4.1"
    pyspark: 4.1.4
    jars:
      - io.delta:delta-spark_{spark}_{scala}:{version}
      - org.apache.hadoop:hadoop-aws:{hadoop}

spark-hudi:
  - since: "1.0"
    pyspark: 3.5.10
    jars:
      - org.apache.hudi:hudi-spark{spark}-bundle_{scala}:{version}
      - org.apache.hadoop:hadoop-aws:{hadoop}
  - since: "1.2.1"
    pyspark: 4.0.5
    jars:
      - org.apache.hudi:hudi-spark{spark}-bundle_{scala}:{version}
      - org.apache.hadoop:hadoop-aws:{hadoop}
      # Hudi's ZooKeeper lock fails on Spark 4's Guava. This one is Spark 3's.
      - com.google.guava:guava:14.0.1
