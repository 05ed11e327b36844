import os
from pathlib import Path

import matplotlib.pyplot as plt
import mne
import pytest
from hypothesis import settings

plt.switch_backend("agg")
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=15)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _quiet():
    with mne.use_log_level("warning"):
        yield
    plt.close("all")


@pytest.fixture(scope="session")
def data_dir():
    """The real recordings. Tests that need them skip without, except in CI."""
    folder = os.environ.get("MNE_KGTI_DATA")
    if folder and (Path(folder) / "kramer2008").is_dir():
        return Path(folder)
    reason = "needs the real recordings: set MNE_KGTI_DATA to their folder"
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)
