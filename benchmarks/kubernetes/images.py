"""Container images as archives, which need no registry and no builder."""

import hashlib
import io
import json
import platform
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

PAUSE = "lab.invalid/pause:1"
SPARK_HOME = Path("/opt/spark")
"""Where Spark's own images have it."""
SOURCES = Path(__file__).with_name("image")
# What the scripts of Spark and the local file system of Hadoop run.
_COMMANDS = ("sh", "chmod", "dirname", "env", "grep", "id", "ls", "ps", "rm", "sed", "uname")
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def write_pause_image(archive: Path) -> None:
    """What holds a pod's namespaces open."""
    with tempfile.TemporaryDirectory() as folder:
        _add_busybox(root := Path(folder), ["sleep"])
        _write_image(archive, PAUSE, root, ["/bin/sleep", "inf"])


def write_spark_image(archive: Path, name: str, spark: Path, extension: Path) -> None:
    """Spark and aggplan's jar, with no Python. Pods mount Java and `spark` from the machine."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        _add_busybox(root, _COMMANDS)
        shutil.copy(program("bash"), root / "bin")
        links = {"lib": "usr/lib", "lib64": "usr/lib64", "usr/bin/env": "/bin/busybox"}
        for link, target in links.items():
            (root / link).parent.mkdir(parents=True, exist_ok=True)
            (root / link).symlink_to(target)
        (root / "tmp").mkdir()
        (root / "etc").mkdir()
        (root / "etc/passwd").write_text("root:x:0:0::/tmp:/bin/sh\n")

        home = root / SPARK_HOME.relative_to("/")
        shutil.copytree(spark / "bin", home / "bin")
        (home / "python").symlink_to(spark / "python")
        (home / "jars").mkdir()
        for jar in (spark / "jars").glob("*.jar"):
            (home / "jars" / jar.name).symlink_to(jar)
        shutil.copy(extension, home / "jars/aggplan.jar")
        shutil.copy(SOURCES / "start.sh", home)
        shutil.copy(SOURCES / "sums.py", home)
        _compile(SOURCES / "Queries.java", spark, home / "queries.jar")
        variables = [f"SPARK_HOME={SPARK_HOME}", f"JAVA_HOME={java_home()}"]
        _write_image(archive, name, root, ["/bin/bash", f"{SPARK_HOME}/start.sh"], variables)


def program(name: str) -> Path:
    return Path(shutil.which(name) or name).resolve(strict=True)


def java_home() -> Path:
    return program("javac").parents[1]


def _compile(source: Path, spark: Path, jar: Path) -> None:
    with tempfile.TemporaryDirectory() as classes:
        options = ["-proc:none", "-nowarn", "-cp", f"{spark}/jars/*", "-d", classes]
        subprocess.run(["javac", *options, source], check=True)
        Path(shutil.make_archive(str(jar), "zip", classes)).rename(jar)


def _add_busybox(root: Path, commands: Sequence[str]) -> None:
    (root / "bin").mkdir()
    shutil.copy(program("busybox"), root / "bin")
    for command in commands:
        (root / "bin" / command).symlink_to("busybox")


def _write_image(
    archive: Path, name: str, root: Path, entry_point: Sequence[str], variables: Sequence[str] = ()
) -> None:
    """One layer, in the format of `docker save`."""
    with tarfile.open(fileobj=(layer := io.BytesIO()), mode="w") as files:
        files.add(root, ".")
    digest = hashlib.sha256(layer.getvalue()).hexdigest()
    config = {
        "os": "linux",
        "architecture": _ARCHITECTURES[platform.machine()],
        "config": {
            "Entrypoint": entry_point,
            "Env": ["PATH=/bin", *variables],
            "WorkingDir": "/tmp",
        },
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]
    parts = {
        "layer.tar": layer.getvalue(),
        "config.json": json.dumps(config).encode(),
        "manifest.json": json.dumps(manifest).encode(),
    }
    with tarfile.open(archive, "w") as image:
        for part, content in parts.items():
            entry = tarfile.TarInfo(part)
            entry.size = len(content)
            image.addfile(entry, io.BytesIO(content))
