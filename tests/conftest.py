import os
from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the workers: each has one core, and idle threads would spin on the rest
matplotlib.use("agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Sweeps write their store into the working folder."""
    from matplotlib import pyplot

    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public networks, which is not part of the repository."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public networks in ../shared/data are absent")
    return folder
