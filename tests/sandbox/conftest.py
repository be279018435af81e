import pytest

from workings.core.loop import run_blocking
from workings.sandbox import open_sandbox


@pytest.fixture(scope="session")
def native():
    backend = open_sandbox("native")
    yield backend
    run_blocking(backend.aclose())


@pytest.fixture
def session(native):
    session = native.session()
    yield session
    run_blocking(session.aclose())
