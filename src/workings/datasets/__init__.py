"""The host's side of a `Dataset`: has the sandbox read each input, and describes it to a model."""

from workings.datasets.loading import load_data
from workings.datasets.script_loader import standalone_loader

__all__ = ["load_data", "standalone_loader"]
