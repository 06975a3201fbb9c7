import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_configure(config):
    """Keep the tests, and the processes that they start, out of the user's cache and off the network."""
    cache, patch = tempfile.TemporaryDirectory(), pytest.MonkeyPatch()
    config.add_cleanup(cache.cleanup)
    config.add_cleanup(patch.undo)
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    for name, folder in (("HF_HOME", "huggingface"), ("MPLCONFIGDIR", "matplotlib")):  # these two are slow to refill
        patch.setenv(name, os.environ.get(name, str(home / folder)))
    patch.setenv("XDG_CACHE_HOME", cache.name)
    patch.setenv("HF_HUB_OFFLINE", "1")
    patch.setenv("OMP_NUM_THREADS", os.environ.get("OMP_NUM_THREADS", "1"))  # tiny tensors gain nothing from more


def pytest_collection_modifyitems(items):
    """Whatever trains a run or reads the real photos is slow."""
    for item in items:
        if {"train", "shared"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def shared():
    """The folder with the benchmark photos (`data/`) and the reference scorer (`bench/`)."""
    if "INSULATOR_SHARED" not in os.environ:
        pytest.skip("INSULATOR_SHARED is not set")
    return Path(os.environ["INSULATOR_SHARED"]).resolve()
