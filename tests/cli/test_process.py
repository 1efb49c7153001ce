"""The command as a process: signals, pipes, terminals and installation."""

import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pyspark
import pytest

from aggplan.extension.build import extension_jar
from tests.conftest import PROJECT, allow_interrupts

COMMAND = [sys.executable, "-m", "aggplan"]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture
def long_run(tmp_path):
    """A word count that has written its first partial result, with much still to read."""
    (tmp_path / "text").write_text("one two three four\n" * 200_000)
    (scratch := tmp_path / "scratch").mkdir()
    with subprocess.Popen(
        [*COMMAND, "run", "word-count", *["text"] * 500, "--output", "counts"],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=allow_interrupts,
    ) as process:
        try:
            wait_for(lambda: any(scratch.glob("*/*/c0")))
            yield process
        finally:
            process.kill()


def kill_a_worker(process):
    children = psutil.Process(process.pid).children()
    next(child for child in children if "--multiprocessing-fork" in child.cmdline()).kill()


@pytest.mark.parametrize(
    ("end", "status"),
    [
        (lambda process: os.killpg(process.pid, signal.SIGINT), 130),
        pytest.param(lambda process: process.terminate(), 143, marks=pytest.mark.slow),
        pytest.param(kill_a_worker, 1, marks=pytest.mark.slow),
    ],
    ids=["Ctrl-C", "terminated", "worker killed"],
)
def test_a_run_that_is_cut_short_leaves_nothing(long_run, tmp_path, end, status):
    children = psutil.Process(long_run.pid).children()
    end(long_run)
    _, err = long_run.communicate(timeout=120)
    assert long_run.returncode == status
    assert "Traceback" not in err
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["scratch", "text"]
    wait_for(lambda: all(map(is_gone, children)))


@pytest.mark.slow
def test_workers_end_when_the_command_is_killed(long_run):
    children = psutil.Process(long_run.pid).children()
    assert children
    long_run.kill()
    wait_for(lambda: all(map(is_gone, children)))


def test_a_reader_that_stops_early_causes_no_error(tmp_path):
    (tmp_path / "text").write_text(" ".join(f"w{number}" for number in range(50_000)))
    line = f"{sys.executable} -m aggplan run word-count text --effort 0 | head -1"
    ended = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert ended.stdout == "w0\t1\n"
    assert "Bytes across racks" in ended.stderr
    assert "Error" not in ended.stderr


def test_progress_shows_on_a_terminal_and_results_stay_utf8(tmp_path):
    (tmp_path / "text").write_text("été", encoding="utf-8")
    screen, terminal = pty.openpty()
    ended = subprocess.run(
        [*COMMAND, "run", "word-count", "text"],
        cwd=tmp_path,
        env=os.environ | {"TERM": "xterm", "PYTHONIOENCODING": "ascii"},
        stdout=subprocess.PIPE,
        stderr=terminal,
        timeout=120,
    )
    shown = os.read(screen, 100_000)
    os.close(screen)
    os.close(terminal)
    assert ended.stdout == "été\t1\n".encode()
    assert b"100%" in shown


@pytest.mark.parametrize(
    "program",
    [
        "import sys; sys.argv[1:] = ['run', '--help']; import aggplan.__main__",
        "import aggplan.run.local.tasks, aggplan.aggregations",
        "from aggplan import Chunk, InputError, Plan",
    ],
    ids=["help", "workers", "values"],
)
def test_heavy_libraries_are_not_loaded(program):
    command = [sys.executable, "-X", "importtime", "-c", program]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "aggplan.errors" in imported
    assert not {"numpy", "scipy", "networkx", "mrjob", "pyspark"} & set(imported.split())


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_when_installed_outside_the_checkout(source, tmp_path):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True)

    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", "dist", PROJECT)
        [package] = tmp_path.glob("dist/*.whl")
    elif (PROJECT / ".git").exists():
        package = f"git+{PROJECT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    run(sys.executable, "-m", "venv", "env")
    run("env/bin/pip", "install", "--quiet", "--no-compile", package)
    (tmp_path / "text").write_text("to be or not to be")
    for engine in ("local", "mrjob"):
        options = ["--engine", engine, "--prices", "aws", "--report", "report.html"]
        counted = run("env/bin/aggplan", "run", "word-count", "text", *options)
        assert counted.stdout == "be\t2\nto\t2\nnot\t1\nor\t1\n"
    for shipped in ("py.typed", "mrjob/hadoop/java/*.java", "network/profiles/*.toml"):
        assert any(tmp_path.glob(f"env/lib/*/site-packages/aggplan/{shipped}"))
    # The cache goes by the sources, so the same jar shows that all of them were installed.
    home = Path(pyspark.__file__).parent
    assert run("env/bin/aggplan", "jar", "--spark-home", home).stdout == f"{extension_jar(home)}\n"
