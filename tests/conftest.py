import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    """The directory of public instances, which is not part of the project."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the public instances are not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(autouse=True, scope="session")
def default_interrupt_handler():
    """Handle SIGINT even if pytest was started in the background, where it is ignored."""
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous_handler)
