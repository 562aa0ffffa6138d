import os
from pathlib import Path

import pytest

os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def data():
    """The folder of real credit data and other people's model files."""
    folder = Path(os.environ.get("FLIPSETS_DATA", ""))
    if not (folder / "taiwan").is_dir():
        pytest.skip("FLIPSETS_DATA does not name the data folder")
    return folder.resolve()
