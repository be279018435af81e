from tests.cli.conftest import workings

__all__ = ["workings"]
