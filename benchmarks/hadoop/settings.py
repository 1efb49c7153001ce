"""The lab's Hadoop home: its configuration files, and `hadoop` and `hdfs` commands."""

from collections.abc import Mapping
from pathlib import Path
from xml.sax.saxutils import escape

from ..lab import Lab
from .jars import Jars

MASTER = "master"

_LOG4J = """\
log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
log4j.logger.org.apache.hadoop.util.NativeCodeLoader=ERROR
"""
_COMMAND = """\
#!/bin/sh
verb=$1
shift
case $verb in
    classpath) echo "{class_path}"; exit ;;
    version) main=org.apache.hadoop.util.VersionInfo ;;
    fs) main=org.apache.hadoop.fs.FsShell ;;
    jar) main=org.apache.hadoop.util.RunJar ;;
    dfsadmin) main=org.apache.hadoop.hdfs.tools.DFSAdmin ;;
    *) main=$verb ;;
esac
exec java -Xmx512m {options} -cp "{class_path}:$HADOOP_CLASSPATH" "$main" "$@"
"""


def write_home(home: Path, lab: Lab, jars: Jars, mapred_site: Mapping[str, object]) -> None:
    """Fill `home` with bin/ and conf/. A daemon's own folders lie under ${lab.host}."""
    # The HDFS daemons insist on folders for their web pages, which the jars do not hold.
    pages = (f"conf/webapps/{name}" for name in ("hdfs", "datanode", "static"))
    for folder in ("bin", "tmp", *pages):
        (home / folder).mkdir(parents=True)
    class_path = f"{jars.class_path}:{home / 'conf'}"
    options = (
        "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Djava.net.preferIPv4Stack=true "
        f"-XX:SharedArchiveFile={jars.shared_classes} --add-opens=java.base/java.lang=ALL-UNNAMED"
    )
    client_options = f"{options} -Djava.io.tmpdir={home / 'tmp'} $HADOOP_OPTS"
    for name in ("hadoop", "hdfs"):
        command = home / "bin" / name
        command.write_text(_COMMAND.format(class_path=class_path, options=client_options))
        command.chmod(0o755)
    racks = (
        f"{name} /{lab.topology.rack_of(host)}\n"
        for host, address in lab.addresses.items()
        for name in (host, address)
    )
    (home / "conf" / "racks").write_text("".join(racks))
    (home / "conf" / "log4j.properties").write_text(_LOG4J)
    # Shared classes are used only if the jars lead the class path.
    task_options = f"{options} -cp '{jars.class_path}':$CLASSPATH"
    files = {
        "core-site": _core(home),
        "hdfs-site": _HDFS,
        "yarn-site": _yarn(class_path),
        "mapred-site": {**_mapreduce(class_path, task_options), **mapred_site},
        "capacity-scheduler": _SCHEDULER,
    }
    for name, settings in files.items():
        (home / "conf" / f"{name}.xml").write_text(_as_xml(settings))


def _core(home: Path) -> dict[str, object]:
    return {
        "fs.defaultFS": f"hdfs://{MASTER}:8020",
        "hadoop.tmp.dir": f"{home}/data/${{lab.host}}",
        "net.topology.node.switch.mapping.impl": "org.apache.hadoop.net.TableMapping",
        "net.topology.table.file.name": home / "conf" / "racks",
        "ipc.client.connect.max.retries": 3,
    }


_HDFS: dict[str, object] = {
    "dfs.replication": 3,
    # A dead worker is noticed in seconds, not minutes.
    "dfs.heartbeat.interval": "1s",
    "dfs.namenode.heartbeat.recheck-interval": 10_000,
    "dfs.client.retry.window.base": 200,
}

_SCHEDULER: dict[str, object] = {
    "yarn.scheduler.capacity.root.queues": "default",
    "yarn.scheduler.capacity.root.default.capacity": 100,
    "yarn.scheduler.capacity.maximum-am-resource-percent": 0.5,
    # As in the file that Apache ships.
    "yarn.scheduler.capacity.node-locality-delay": 40,
    "yarn.scheduler.capacity.rack-locality-additional-delay": -1,
}


def _yarn(class_path: str) -> dict[str, object]:
    return {
        "yarn.resourcemanager.hostname": MASTER,
        "yarn.application.classpath": class_path,
        "yarn.nodemanager.aux-services": "mapreduce_shuffle",
        "yarn.nodemanager.log-dirs": "${hadoop.tmp.dir}/userlogs",
        # Two tasks and an application master.
        "yarn.nodemanager.resource.memory-mb": 2560,
        "yarn.scheduler.minimum-allocation-mb": 256,
        "yarn.nodemanager.vmem-check-enabled": "false",
        "yarn.nodemanager.pmem-check-enabled": "false",
        "yarn.nodemanager.container-monitor.enabled": "false",
        "yarn.nodemanager.disk-health-checker.enable": "false",
        "yarn.nm.liveness-monitor.expiry-interval-ms": 30_000,
    }


def _mapreduce(class_path: str, task_options: str) -> dict[str, object]:
    return {
        "mapreduce.framework.name": "yarn",
        "mapreduce.application.classpath": class_path,
        "mapreduce.map.memory.mb": 1024,
        "mapreduce.reduce.memory.mb": 1024,
        "mapreduce.map.java.opts": f"-Xmx400m {task_options}",
        "mapreduce.reduce.java.opts": f"-Xmx700m {task_options}",
        "yarn.app.mapreduce.am.resource.mb": 256,
        "yarn.app.mapreduce.am.command-opts": f"-Xmx400m {task_options}",
        # The hosts share their cores, so a second attempt only slows the first.
        "mapreduce.map.speculative": "false",
        "mapreduce.reduce.speculative": "false",
    }


def _as_xml(settings: Mapping[str, object]) -> str:
    rows = (
        f"  <property><name>{name}</name><value>{escape(str(value))}</value></property>\n"
        for name, value in settings.items()
    )
    return f"<configuration>\n{''.join(rows)}</configuration>\n"
