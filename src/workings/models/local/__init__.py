"""The embedded model: llama.cpp, with weights from the Hugging Face hub or from a path."""

from workings.models.local.default import describe_local_model
from workings.models.local.model import LocalModel
from workings.models.local.process import describe_engine

__all__ = ["LocalModel", "describe_engine", "describe_local_model"]
