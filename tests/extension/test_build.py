"""Finding Spark, and building against it. Small sources stand in for the extension's."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from zipfile import ZipFile

import psutil
import pyspark
import pytest

from aggplan import InputError
from aggplan.extension import build
from aggplan.extension.build import BuildError, compiler_warnings, extension_jar
from aggplan.extension.installation import Installation
from tests.cli.test_process import is_gone, wait_for

HOME = Path(pyspark.__file__).parent
MAJOR = pyspark.__version__[0]


@pytest.fixture
def sources(tmp_path, monkeypatch):
    monkeypatch.setenv("AGGPLAN_CACHE", str(tmp_path / "a cache"))
    monkeypatch.setattr(build, "SOURCES", folder := tmp_path / "scala")
    for major in "34":
        (folder / f"spark{major}").mkdir(parents=True)
        (folder / f"spark{major}/Only.scala").write_text(f"class Only{major}")
    return folder


def spark_with(folder, *jars, compiler="exit 1"):
    """The files by which a Spark is known."""
    for name in ("bin/spark-submit", "bin/spark-class", *(f"jars/{jar}" for jar in jars)):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"#!/bin/sh\n{compiler}\n")
        (folder / name).chmod(0o755)
    return folder


def script_on_path(folder, monkeypatch, text):
    (folder / "spark-submit").write_text(f"#!/bin/sh\n{text}\n")
    (folder / "spark-submit").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("SPARK_HOME", raising=False)
    return folder / "spark-submit"


@pytest.mark.slow
def test_two_builds_at_once_compile_once_and_keep_the_warnings(sources):
    (sources / "Warns.scala").write_text("object Warns { def f(): Unit = { 1; () } }")
    said = []
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda _: extension_jar(HOME, said.append), range(2))
    assert first == second == extension_jar(HOME, said.append)
    assert sorted(message.split()[0] for message in said) == ["Another", "Building"]
    with ZipFile(first) as jar:
        assert [name for name in jar.namelist() if "Only" in name] == [f"Only{MAJOR}.class"]
        assert json.loads(jar.read("aggplan/prices.json"))["aws"]["crossZone"] > 0
    assert "Warns.scala:1: warning" in compiler_warnings(first)
    assert not list(first.parent.glob("building-*"))


@pytest.mark.slow
def test_sources_that_do_not_compile_are_not_tried_at_every_start(sources):
    (sources / "Misfit.scala").write_text("class Misfit extends org.apache.spark.Renamed")
    said = []
    for _ in range(2):
        with pytest.raises(BuildError, match=r"not compile .*\(Misfit.scala:1: type Renamed is"):
            extension_jar(HOME, said.append)
    assert len(said) == 1


@pytest.mark.parametrize(
    ("jars", "said"),
    [
        (["spark-core_2.12-3.4.1.jar"], "needs Spark 3.5 or 4, and this is Spark 3.4.1"),
        (["spark-core_2.13-5.0.0.jar"], "this is Spark 5.0.0"),
        (["spark-core_2.12-3.5.1-amzn-0.jar"], "has no Scala compiler"),
        ([], "has no jars/spark-core"),
    ],
)
def test_a_spark_that_does_not_fit_is_named(sources, tmp_path, jars, said):
    with pytest.raises(BuildError, match=said):
        extension_jar(spark_with(tmp_path / "spark", *jars))


FITTING = "spark-core_2.13-4.0.0.jar", "scala-compiler-2.13.16.jar"


def test_a_compiler_that_could_not_start_is_tried_again(sources, tmp_path):
    home = spark_with(tmp_path / "spark", *FITTING, compiler="echo JAVA_HOME is not set; exit 1")
    with pytest.raises(BuildError, match="could not run: JAVA_HOME is not set"):
        extension_jar(home)
    assert extension_jar(spark_with(home, compiler="exit 0")).exists()


def test_the_cache_tells_sources_and_sparks_apart_but_not_their_folders(sources, tmp_path):
    first = extension_jar(home := spark_with(tmp_path / "spark", *FITTING, compiler="exit 0"))
    (home / "jars/aggplan.jar").touch()
    home = home.rename(tmp_path / "moved")
    assert extension_jar(home) == first
    (home / "jars" / FITTING[0]).write_text("patched")
    patched = extension_jar(home)
    (sources / "New.scala").touch()
    assert len({first, patched, extension_jar(home)}) == 3


def test_a_cache_that_cannot_be_written_is_named_or_passed_over(sources, tmp_path):
    (tmp_path / "a cache").touch()
    home = spark_with(tmp_path / "spark", *FITTING, compiler="exit 0")
    with pytest.raises(BuildError, match="Set AGGPLAN_CACHE"):
        extension_jar(home)
    assert extension_jar(home, scratch=tmp_path / "spare").is_relative_to(tmp_path / "spare")


def test_a_killed_build_leaves_no_compiler_and_no_folder(sources, tmp_path):
    home = spark_with(tmp_path / "spark", *FITTING, compiler="sleep 100")
    command = [sys.executable, "-m", "aggplan", "jar", "--spark-home", home]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        family = psutil.Process(process.pid).children
        wait_for(lambda: "sleep" in [child.name() for child in family(recursive=True)])
        started = family(recursive=True)
        process.kill()
    wait_for(lambda: all(map(is_gone, started)))
    assert not list(tmp_path.glob("a cache/*/building-*"))


@pytest.mark.slow
def test_spark_is_found_behind_a_vendors_wrapper(tmp_path, monkeypatch):
    (tmp_path / "spark-defaults.conf").touch()
    text = f'SPARK_HOME={HOME} SPARK_CONF_DIR={tmp_path} exec {HOME}/bin/spark-submit "$@"'
    wrapper = script_on_path(tmp_path, monkeypatch, text)
    assert Installation.find() == (HOME, tmp_path, wrapper)


def test_a_wrapper_that_leads_to_no_spark_is_refused(tmp_path, monkeypatch):
    script_on_path(tmp_path, monkeypatch, "exit 1")
    with pytest.raises(InputError, match="did not say where Spark is"):
        Installation.find()
