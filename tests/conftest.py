import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder with the benchmark photos (`data/`) and the reference scorer (`bench/`)."""
    if "INSULATOR_SHARED" not in os.environ:
        pytest.skip("INSULATOR_SHARED is not set")
    return Path(os.environ["INSULATOR_SHARED"]).resolve()
