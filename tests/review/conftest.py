import pytest

from workings.sandbox import open_sandbox


@pytest.fixture
async def sandbox():
    backend = open_sandbox()
    yield backend
    await backend.aclose()
