"""Logs in an S3 server on loopback. No test reaches any other address."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import zstandard

from tests.conftest import PROJECT

from .samples import ZONES, application, keyed

RCLONE = PROJECT / "build" / "rclone" / "bin" / "rclone"
KEY, SECRET = "analyst", "only-for-this-test"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its address, and the folder whose subfolders are its buckets."""
    if not RCLONE.exists():
        pytest.skip("needs rclone, which .ci/run installs")
    store, home = tmp_path_factory.mktemp("store"), tmp_path_factory.mktemp("home")
    rolling = store / "bucket" / "logs" / "eventlog_v2_app-2"
    rolling.mkdir(parents=True)
    (rolling.parent / "app-1").write_text(application(keyed("reduceByKey")))
    (rolling.parent / "app-3").write_text(application(keyed("distinct"), id="app-3")[:-9])
    lines = application(keyed("distinct"), id="app-2").encode().splitlines(keepends=True)
    for number, part in enumerate([lines[:9], lines[9:]], 1):
        (rolling / f"events_{number}_app-2.zstd").write_bytes(zstandard.compress(b"".join(part)))
    command = [RCLONE, "serve", "s3", store, "--addr=127.0.0.1:0", f"--auth-key={KEY},{SECRET}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env={"HOME": home}) as rclone:
        try:
            addresses = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in rclone.stderr)
            yield next(filter(None, addresses))[0], store
        finally:
            rclone.kill()


@pytest.fixture
def in_s3(server, aggplan, monkeypatch):
    """The client knows one endpoint, and may not ask a machine's metadata for credentials."""
    import s3fs

    for name in list(os.environ):
        if re.match("AWS_|FSSPEC_|BOTO_|.*_proxy$", name, re.IGNORECASE):
            monkeypatch.delenv(name)
    Path("credentials").write_text(
        f"[default]\naws_access_key_id={KEY}\naws_secret_access_key={SECRET}\n"
    )
    settings = {
        "AWS_ENDPOINT_URL": server[0],
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_SHARED_CREDENTIALS_FILE": str(Path("credentials").resolve()),
        "AWS_CONFIG_FILE": os.devnull,
        "BOTO_CONFIG": os.devnull,
        "AWS_DEFAULT_REGION": "us-east-1",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    Path("zones.yaml").write_text(ZONES)
    assert s3fs.S3FileSystem(skip_instance_cache=True).s3.meta.endpoint_url == server[0]
    yield lambda logs: aggplan(f"advise {logs} --topology zones.yaml --json")
    s3fs.S3FileSystem.clear_instance_cache()


@pytest.mark.parametrize("folder", ["s3://bucket/logs", "s3a://bucket/logs/", "s3://bucket"])
def test_a_bucket_gives_the_advice_that_its_copy_on_disk_does(in_s3, server, folder):
    remote, local = (json.loads(in_s3(logs).out) for logs in (folder, server[1]))
    assert [stage["application"] for stage in remote["stages"]] == ["app-1", "app-2"]
    assert (remote["total"], remote["stages"]) == (local["total"], local["stages"])
    [cut_off] = remote["left_out"]
    assert re.match(r"s3a?://bucket/logs/app-3:\d+: the file is cut off", cut_off["reason"])


@pytest.mark.parametrize("logs", ["s3://bucket/lgos", "s3://no-bucket/logs"])
def test_a_wrong_path_is_named(in_s3, logs):
    status, _, err = in_s3(logs)
    assert status == 2 and f"{logs}: there is no such file or folder" in err


@pytest.mark.parametrize(
    "credentials", ["", f"[default]\naws_access_key_id={KEY}\naws_secret_access_key=old"]
)
def test_missing_or_wrong_credentials_are_not_taken_for_damage(in_s3, credentials):
    Path("credentials").write_text(credentials)
    status, _, err = in_s3("s3://bucket/logs")
    assert status == 2 and "your credentials" in " ".join(err.split())


@pytest.mark.parametrize(("scheme", "package"), [("gs", "gcsfs"), ("abfs", "adlfs")])
def test_a_missing_package_is_named(aggplan, monkeypatch, scheme, package):
    monkeypatch.setitem(sys.modules, package, None)
    status, _, err = aggplan(f"advise {scheme}://bucket/logs")
    assert status == 2 and f"pip install {package}" in " ".join(err.split())


def test_a_file_uri_is_read_and_an_unknown_scheme_is_refused(aggplan):
    assert aggplan(f"advise {Path('eventlog.jsonl').resolve().as_uri()}").status == 0
    assert "cannot read tape://" in aggplan("advise tape://bucket/logs").err
