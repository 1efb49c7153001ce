"""The guard that keeps a trial from having any outside effect."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest

from aggplan.runtime.effects import EffectRefused, refusing_effects

CHANGES = {
    "create": lambda kept: kept.with_name("new").write_text("x"),
    "append": lambda kept: kept.open("a"),
    "low level": lambda kept: os.open(kept, os.O_RDWR),
    "remove": Path.unlink,
    "rename": lambda kept: kept.rename(kept.with_name("new")),
    "folder": lambda kept: kept.with_name("new").mkdir(),
    "tree": lambda kept: shutil.rmtree(kept.parent),
    "database": lambda kept: sqlite3.connect(kept.with_name("new")),
    "command": lambda kept: subprocess.run(["rm", kept]),
    "shell": lambda kept: os.system(f"rm {kept}"),
    "thread": lambda kept: ThreadPoolExecutor().submit(kept.unlink).exception(),
}


@pytest.mark.parametrize("change", CHANGES)
def test_no_file_changes(change, tmp_path):
    (kept := tmp_path / "kept").write_text("as it was")
    with pytest.raises(EffectRefused), refusing_effects():
        CHANGES[change](kept)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["as it was"]


def test_no_connection_is_made():
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket() as client:
        with pytest.raises(EffectRefused, match="use the network"), refusing_effects():
            client.connect(server.getsockname())
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_code_that_catches_everything_cannot_hide_its_attempt(tmp_path):
    refused = pytest.raises(EffectRefused, match=f"write {tmp_path}/log")
    with refused, refusing_effects(), suppress(BaseException):
        (tmp_path / "log").touch()


def test_the_scratch_folder_may_be_written_but_not_through_a_link(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    (scratch / "link").symlink_to(tmp_path / "outside")
    with refusing_effects(scratch), tempfile.TemporaryFile(dir=scratch):
        (scratch / "note").write_text("x")
        Path(os.devnull).write_text(Path(__file__).read_text())
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute("create table t (n)")
    with pytest.raises(EffectRefused, match="outside"), refusing_effects(scratch):
        (scratch / "link").write_text("x")


def test_later_code_is_free(tmp_path):
    with pytest.raises(EffectRefused), refusing_effects():
        (tmp_path / "now").touch()
    (tmp_path / "later").touch()
    assert [path.name for path in tmp_path.iterdir()] == ["later"]
