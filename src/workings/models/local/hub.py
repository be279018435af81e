"""Downloads from the Hugging Face hub into its standard cache, which other tools share."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import httpx2
from huggingface_hub import constants, errors, get_token, hf_hub_download, model_info
from huggingface_hub.utils.tqdm import tqdm

from workings.core.errors import ModelError
from workings.core.events import Emit, Notice, Progress

HUB_CACHE = Path(constants.HF_HUB_CACHE)
_PATIENCE_SECONDS = 10
_HUB_ERRORS = (
    httpx2.HTTPError,
    errors.DryRunError,
    errors.HFValidationError,
    errors.LocalEntryNotFoundError,
    errors.OfflineModeIsEnabled,
)

T = TypeVar("T")


class RefusedError(ModelError):
    """The hub answered, and has no such repository for this user."""


class UnreachableError(ModelError):
    """The hub did not answer, so nothing is known about the repository."""


class Repository:
    def __init__(self, name: str, emit: Emit) -> None:
        self._name = name
        self._emit = emit
        self._is_anonymous = get_token() is None

    def files(self) -> list[str]:
        info = self._ask(partial(model_info, self._name, timeout=_PATIENCE_SECONDS))
        return [file.rfilename for file in info.siblings or []]

    def cached_folder(self) -> Path | None:
        """What an earlier download left, by this program or another."""
        root = HUB_CACHE / "--".join(["models", *self._name.split("/")])
        return max(root.glob("snapshots/*"), key=lambda path: path.stat().st_mtime, default=None)

    def sizes(self, names: Sequence[str]) -> tuple[int, int]:
        """The bytes in these files, and how many of them have yet to be downloaded."""
        plan = partial(hf_hub_download, self._name, dry_run=True)
        plans: list[Any] = [self._ask(partial(plan, name)) for name in names]
        whole = sum(each.file_size or 0 for each in plans)
        return whole, sum(each.file_size or 0 for each in plans if each.will_download)

    def download(self, names: Sequence[str], size: int | None = None) -> list[Path]:
        fetch = partial(hf_hub_download, self._name, tqdm_class=self._meter(size))
        return [Path(self._ask(partial(fetch, name))) for name in names]

    def _meter(self, total: int | None) -> type[tqdm]:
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

    def _ask(self, call: Callable[..., T]) -> T:
        """Call the hub with the user's token, and without it if the hub turns that down."""
        try:
            return call(token=False if self._is_anonymous else None)
        except _HUB_ERRORS as error:
            fault = self._explanation(error)
            if self._is_anonymous or not isinstance(fault, RefusedError):
                raise fault from error
        self._is_anonymous = True
        answer = self._ask(call)
        message = f"The hub refused your token, which may have expired. {self._name} needs none."
        self._emit(Notice(message=message))
        return answer

    def _explanation(self, error: BaseException) -> ModelError:
        if isinstance(error, errors.DryRunError | errors.LocalEntryNotFoundError):
            error = error.__cause__ or error
        status = error.response.status_code if isinstance(error, errors.HfHubHTTPError) else None
        # The hub answers 401 where it will not tell a stranger whether a repository exists.
        if status in (401, 403, 404) or isinstance(error, errors.HFValidationError):
            return RefusedError(
                f"The hub has no model {self._name}, or refuses it. Check the name; "
                "for a private or gated model, accept its terms and set HF_TOKEN to a live token."
            )
        cause = f"HTTP {status}" if status else type(error).__name__
        return UnreachableError(
            f"Cannot reach {constants.ENDPOINT} to download {self._name} ({cause}). "
            "Check the connection and ask again, or name a file with local:PATH.gguf."
        )
