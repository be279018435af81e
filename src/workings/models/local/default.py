"""Which model the plain name `local` means."""

from contextlib import suppress

from workings.core.events import Emit, Notice
from workings.models.local.hardware import NO_ENGINE, has_engine
from workings.models.local.sources import ModelFile, Source, models_folder, recall, record_path

# One model at one quantisation: ready to run, and as its maker's weights, which need converting.
READY_MADE = Source("ggml-org/SmolLM3-3B-GGUF")
ORIGINAL = Source("HuggingFaceTB/SmolLM3-3B")


def mention_better_model(chosen: ModelFile, emit: Emit) -> None:
    """Once on a machine where `local` means what an earlier release chose."""
    if chosen.source in (str(READY_MADE), str(ORIGINAL)):
        return
    with suppress(OSError):
        (models_folder() / f"{ORIGINAL.key}.mentioned").touch(exist_ok=False)
        message = (
            f"Here local still means {chosen.source}. A better model is now the default: "
            f"{ORIGINAL}, the best of those measured. To switch, delete {record_path(None)}."
        )
        emit(Notice(message=message))


def describe_local_model() -> str:
    """One line on which model `local` means here, and whether it is on disk."""
    if not has_engine():
        return NO_ENGINE
    chosen = recall(None)
    if chosen is None:
        return f"{READY_MADE}, downloaded on first use (1.9 GB; it needs 2.5 GB of memory)"
    if not chosen.path.is_file():
        return f"{chosen.source}, no longer on disk and fetched again on next use"
    return f"{chosen.source}, on disk at {chosen.path} ({chosen.path.stat().st_size / 1e9:.1f} GB)"
