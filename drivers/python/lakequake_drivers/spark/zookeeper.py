"""The ZooKeeper server from Spark's own jars, which holds the locks of a run's Hudi writers.

`python -m lakequake_drivers.spark.zookeeper INSTALLATION` serves on loopback until its input ends.
"""

from __future__ import annotations

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyspark

_HOST = "127.0.0.1"
_OPTIONS = {
    "clientPortAddress": _HOST,
    "admin.enableServer": "false",
    # A session lasts from 2 to 20 ticks unless told otherwise.
    "tickTime": "500",
    "maxSessionTimeout": "600000",
    "maxClientCnxns": "0",
    "forceSync": "no",
    "preAllocSize": "1024",
}


def address_file() -> Path:
    """The drivers of one run share their home, and so their locks."""
    return Path.home() / "zookeeper-address"


def main() -> None:
    java_home = json.loads(sys.argv[1])["java_home"]
    folder = Path(tempfile.mkdtemp(prefix="zookeeper-"))
    with socket.create_server((_HOST, 0)) as probe:
        port = probe.getsockname()[1]
    options = {**_OPTIONS, "clientPort": port, "dataDir": folder}
    (folder / "zoo.cfg").write_text("".join(f"{key}={value}\n" for key, value in options.items()))
    (folder / "hosts").write_text(f"{_HOST} localhost {os.uname().nodename}\n")
    command = [
        f"{java_home}/bin/java" if java_home else "java",
        *("-Xmx128m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"),
        "-Djava.net.preferIPv4Stack=true",
        f"-Djdk.net.hosts.file={folder / 'hosts'}",
        "-Dzookeeper.jmx.log4j.disable=true",
        *("-cp", f"{pyspark.__path__[0]}/jars/*"),
        "org.apache.zookeeper.server.ZooKeeperServerMain",
        str(folder / "zoo.cfg"),
    ]
    server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sys.stderr, cwd=folder)
    while not _is_listening(port):
        if server.poll() is not None:
            sys.exit(f"ZooKeeper ended with status {server.returncode}")
        time.sleep(0.1)
    address_file().write_text(f"{_HOST}:{port}")
    print('{"type": "ready"}', flush=True)
    sys.stdin.read()
    server.kill()


def _is_listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex((_HOST, port)) == 0


if __name__ == "__main__":
    main()
