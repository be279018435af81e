"""Downloads from the Hugging Face hub into its standard cache, which other tools share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import constants, errors, hf_hub_download, model_info
from huggingface_hub.utils.tqdm import tqdm

from workings.core.errors import ModelError
from workings.core.events import Emit, Progress
from workings.models.local.remedies import require_space

_PATIENCE_SECONDS = 10


class RefusedError(ModelError):
    """The hub answered, and has no such repository for this user."""


class UnreachableError(ModelError):
    """The hub did not answer, so nothing is known about the repository."""


class Repository:
    def __init__(self, name: str, emit: Emit) -> None:
        self._name = name
        self._emit = emit

    def files(self) -> list[str]:
        with self._explained():
            listing = model_info(self._name, timeout=_PATIENCE_SECONDS).siblings or []
        return [file.rfilename for file in listing]

    def cached_folder(self) -> Path | None:
        """What an earlier download left, by this program or another."""
        root = Path(constants.HF_HUB_CACHE, "--".join(["models", *self._name.split("/")]))
        return max(root.glob("snapshots/*"), key=lambda path: path.stat().st_mtime, default=None)

    def download(self, names: Sequence[str]) -> list[Path]:
        with self._explained():
            plans = [hf_hub_download(self._name, name, dry_run=True) for name in names]
            total = sum(plan.file_size or 0 for plan in plans if plan.will_download)
            require_space(Path(constants.HF_HUB_CACHE), total)
            meter = self._meter(total)
            return [Path(hf_hub_download(self._name, name, tqdm_class=meter)) for name in names]

    def _meter(self, total: int) -> type[tqdm]:
        """A progress bar for the hub's client that draws nothing and counts across files."""
        emit, task, done = self._emit, f"Downloading {self._name}", 0

        class Meter(tqdm):
            def __init__(self, **options: Any) -> None:
                super().__init__(disable=True)  # type: ignore[no-untyped-call]
                self.update(0)

            def update(self, n: float | None = 1) -> None:
                nonlocal done
                done += int(n or 0)
                emit(Progress(task=task, done=done, total=total, unit="bytes"))

        return Meter

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (
            httpx2.HTTPError,
            errors.DryRunError,
            errors.HFValidationError,
            errors.LocalEntryNotFoundError,
            errors.OfflineModeIsEnabled,
        ) as error:
            raise self._explanation(error) from error

    def _explanation(self, error: BaseException) -> ModelError:
        if isinstance(error, errors.DryRunError | errors.LocalEntryNotFoundError):
            error = error.__cause__ or error
        status = error.response.status_code if isinstance(error, errors.HfHubHTTPError) else None
        # The hub answers 401 where it will not tell a stranger whether a repository exists.
        if status in (401, 403, 404) or isinstance(error, errors.HFValidationError):
            return RefusedError(
                f"The hub has no model {self._name}, or refuses it. Check the name; "
                "for a private or gated model, accept its terms and set HF_TOKEN."
            )
        cause = f"HTTP {status}" if status else type(error).__name__
        return UnreachableError(
            f"Cannot reach {constants.ENDPOINT} to download {self._name} ({cause}). "
            "Check the connection and ask again, or name a file with local:PATH.gguf."
        )
