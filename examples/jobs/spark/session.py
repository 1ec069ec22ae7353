"""Starts Spark with the Iceberg catalog that the environment names."""

import os

from pyspark.sql import SparkSession

CATALOG = "spark.sql.catalog.lake"
EXTENSIONS = "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions"


def start() -> SparkSession:
    options = {
        # The jars cannot be downloaded, since the job has no network.
        "spark.driver.extraClassPath": os.environ["ICEBERG_JARS"],
        "spark.sql.extensions": EXTENSIONS,
        "spark.sql.shuffle.partitions": "1",
        "spark.ui.enabled": "false",
        CATALOG: "org.apache.iceberg.spark.SparkCatalog",
        f"{CATALOG}.type": "rest",
        f"{CATALOG}.uri": os.environ["LAKEQUAKE_CATALOG_URI"],
        f"{CATALOG}.s3.endpoint": os.environ["AWS_ENDPOINT_URL"],
        f"{CATALOG}.s3.path-style-access": "true",
    }
    return SparkSession.builder.master("local[1]").config(map=options).getOrCreate()
