from contextlib import ExitStack

import pytest

from tests.server.serving import running


@pytest.fixture
def serve():
    with ExitStack() as servers:
        yield lambda *args, **options: servers.enter_context(running(*args, **options))


@pytest.fixture
def client(serve):
    return serve()
