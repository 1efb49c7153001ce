"""Apache's Hadoop jars, resolved by Maven and kept under build/."""

import hashlib
import shutil
import subprocess
import zipfile
from dataclasses import dataclass
from pathlib import Path

from ..lab import LabError

POM = Path(__file__).with_name("pom.xml")
CACHE = POM.parents[2] / "build" / "hadoop"
_OFTEN_LOADED = (
    *("hadoop-auth", "hadoop-common", "hadoop-hdfs-client", "hadoop-mapreduce", "hadoop-shaded"),
    *("hadoop-streaming", "hadoop-yarn-api", "hadoop-yarn-client", "hadoop-yarn-common"),
    *("avro", "commons-configuration", "guice", "jackson", "jersey-core", "jersey-server"),
    *("jetty-http", "jetty-server", "jetty-util", "reload4j", "slf4j", "stax2", "woodstox"),
)


@dataclass(frozen=True)
class Jars:
    folder: Path

    @property
    def class_path(self) -> str:
        return str(self.folder / "lib" / "*")

    @property
    def streaming(self) -> Path:
        return next(self.folder.glob("lib/hadoop-streaming-*.jar"))

    @property
    def shared_classes(self) -> Path:
        """Classes parsed ahead of time. Each task is a new JVM, and the lab has few cores."""
        return self.folder / "classes.jsa"


def resolve_jars() -> Jars:
    """Fetch the jars, unless those of this pom and this Java are at hand."""
    if missing := [tool for tool in ("java", "javac", "mvn") if not shutil.which(tool)]:
        raise LabError(f"the Hadoop lab needs a JDK and Maven; missing: {', '.join(missing)}")
    version = hashlib.sha256(POM.read_bytes() + _run("java", "--version").encode())
    jars = Jars(CACHE / version.hexdigest()[:12])
    if not (ready := jars.folder / "ready").exists():
        copy = ("dependency:copy-dependencies", "-DincludeScope=runtime")
        _run("mvn", "-B", "-q", "-f", str(POM), *copy, f"-DoutputDirectory={jars.folder / 'lib'}")
        _share_classes(jars)
        ready.touch()
    return jars


def _share_classes(jars: Jars) -> None:
    jdk_list = Path(shutil.which("java") or "").resolve().parents[1] / "lib" / "classlist"
    names = jdk_list.read_text().splitlines() if jdk_list.exists() else []
    for jar in sorted(jars.folder.glob("lib/*.jar")):
        if jar.name.startswith(_OFTEN_LOADED):
            with zipfile.ZipFile(jar) as archive:
                entries = archive.namelist()
            names += [name.removesuffix(".class") for name in entries if name.endswith(".class")]
    listing = jars.folder / "classes.txt"
    listing.write_text("\n".join(name for name in names if "-" not in name) + "\n")
    files = (f"-XX:SharedClassListFile={listing}", f"-XX:SharedArchiveFile={jars.shared_classes}")
    _run("java", "-Xshare:dump", *files, "-cp", jars.class_path)


def _run(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise LabError(f"{command[0]} failed:\n{(done.stdout + done.stderr)[-2000:]}")
    return done.stdout
