"""Where public tasks' files come from: a folder of the user's, or upstream at a pinned commit."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from workings.core.errors import InputError, StoreError
from workings.core.files import whole_or_nothing
from workings.core.folders import cache_folder

GITHUB = "https://raw.githubusercontent.com"
DOWNLOAD_SECONDS = 60


@dataclass(frozen=True)
class Upstream:
    folder: str
    """Its name under `--data-dir`."""
    repository: str
    commit: str
    root: str
    """The folder of the repository that holds the data."""


@dataclass(frozen=True)
class Source:
    upstream: Upstream
    data_dir: Path | None = None
    mirror: str | None = None

    def file(self, name: str) -> Path:
        if self.data_dir is None:
            path = self._cache / name
            return path if path.exists() else self.keep(name, self._download(name))
        places = (self.data_dir / self.upstream.folder / name, self.data_dir / name)
        if found := next((place for place in places if place.is_file()), None):
            return found
        raise InputError(f"There is no {places[0]}. Check --data-dir, or leave it out to download.")

    def keep(self, name: str, content: bytes) -> Path:
        """Put a file in the cache, whole or not at all."""
        path = self._cache / name
        if not path.resolve().is_relative_to(self._cache.resolve()):
            raise InputError(f"The task names {name}, outside its own folder. Check its source.")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with whole_or_nothing(path) as draft:
                draft.write_bytes(content)
            return path
        except OSError as error:
            raise StoreError(f"Cannot write {path}: {error.strerror}. Free some space.") from None

    @property
    def _cache(self) -> Path:
        return cache_folder() / "tasks" / f"{self.upstream.folder}-{self.upstream.commit[:8]}"

    def _download(self, name: str) -> bytes:
        import httpx2

        upstream = self.upstream
        path = quote(f"{upstream.repository}/{upstream.commit}/{upstream.root}{name}")
        url = f"{(self.mirror or GITHUB).rstrip('/')}/{path}"
        try:
            response = httpx2.get(url, timeout=DOWNLOAD_SECONDS, follow_redirects=True)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            cause = str(error) or type(error).__name__
        else:
            if response.is_success:
                return response.content
            cause = f"HTTP {response.status_code}"
        raise InputError(
            f"Cannot download {path}: {cause}. "
            f"Try again, or save it as DIR/{upstream.folder}/{name} and pass --data-dir DIR."
        )
