import shutil
from pathlib import Path

import pytest


@pytest.fixture
def stored(tmp_path, version):
    """A copy of what that version stored."""
    return shutil.copytree(Path(__file__).with_name(f"version{version}"), tmp_path / "stored")
