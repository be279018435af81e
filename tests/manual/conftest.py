import pytest

from tests.manual.pages import ROOT, StandIn


@pytest.fixture
def model(tmp_path, monkeypatch):
    """The default model, in a folder that has the examples' files."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    with StandIn() as model:
        monkeypatch.setenv("WORKINGS_MODEL", model.spec)
        monkeypatch.setenv("WORKINGS_BASE_URL", model.base_url)
        monkeypatch.setenv("WORKINGS_STRATEGY", "program")
        yield model
