"""All that a release offered is still offered, and means the same."""

import json
from pathlib import Path

import pytest

from tests.release.surface import breaks, describe

SURFACES = Path(__file__).with_name("surfaces")


@pytest.mark.parametrize("path", sorted(SURFACES.iterdir()), ids=lambda path: path.stem)
def test_nothing_that_was_released_is_gone_or_changed(path):
    found = breaks(json.loads(path.read_text()), json.loads(json.dumps(describe())))
    assert not found, "\n".join(found)
