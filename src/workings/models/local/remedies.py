"""Errors that several steps of getting a model can meet, each with its remedy."""

from pathlib import Path

from workings.core.errors import ModelError


def unconvertible(reason: str) -> ModelError:
    return ModelError(
        f"This model cannot be converted, because {reason}. "
        "Name a GGUF build of it instead, as in local:OWNER/NAME-GGUF."
    )


def damaged(file: Path, problem: str = "is damaged or incomplete") -> ModelError:
    # In the hub's cache the name is a link, and deleting only that would bring the same bytes back.
    return ModelError(
        f"The model file {str(file.resolve())!r} {problem}. "
        "Replace it, or delete it if Workings fetched it, and ask again."
    )
