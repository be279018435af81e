import pytest

from tests.models.calls import Callers
from tests.models.servers import isolate


@pytest.fixture(autouse=True)
def no_real_keys(monkeypatch):
    isolate(monkeypatch)


@pytest.fixture
async def vendor(monkeypatch):
    """`vendor(provider, *turns)` starts a loopback server and gives a caller of it."""
    async with Callers(monkeypatch) as callers:
        yield callers
