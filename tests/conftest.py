import os
from pathlib import Path

import pytest
from hypothesis import settings

import workings

pytest_plugins = ["tests.network_guard"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test has its own store, and none of the developer's settings."""
    for name in [name for name in os.environ if name.startswith("WORKINGS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("WORKINGS_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def public_data():
    if not PUBLIC_DATA.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return PUBLIC_DATA


@pytest.fixture
def solver():
    """Makes one candidate, by program, unless a test asks otherwise."""
    with workings.Solver(strategy="program", samples=1) as solver:
        yield solver
