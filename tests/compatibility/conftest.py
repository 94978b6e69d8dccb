import shutil
from pathlib import Path

import pytest


@pytest.fixture
def stored(tmp_path):
    """A copy of what version 1 stored."""
    return shutil.copytree(Path(__file__).with_name("version1"), tmp_path / "stored")
