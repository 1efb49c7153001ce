import signal
from pathlib import Path

import pytest

pytest_plugins = ["tests.loopback"]

PROJECT = Path(__file__).parent.parent


def allow_interrupts():
    """For `preexec_fn`. A shell's background jobs ignore interrupts, and pass that on."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.fixture(scope="session")
def shared_data():
    """Outside data with known answers, kept beside the checkout."""
    folder = PROJECT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the outside data is not beside this checkout")
    return folder
