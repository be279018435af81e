import pytest

from tests.cli.command import Command


@pytest.fixture
def workings(tmp_path, monkeypatch, capsys):
    return Command(tmp_path, monkeypatch, capsys)
