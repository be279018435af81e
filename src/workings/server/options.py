"""Who may use a server, and how much it takes on."""

from dataclasses import dataclass, field, fields

from workings.core.errors import InputError

MB = 1_000_000
MAX_BODY_BYTES = 2 * MB


@dataclass(frozen=True)
class ServerOptions:
    api_key: str | None = field(default=None, repr=False)
    """The bearer token. Without one, anybody who can connect is let in."""
    allow_host: tuple[str, ...] = ()
    """Names that the server answers to, besides `localhost` and IP addresses."""
    max_queue: int = 64
    """Requests that may wait, beyond the solver's `concurrency` that are being worked on."""
    max_uploads: int = 64
    max_upload_mb: int = 100
    max_sessions: int = 16
    idle_seconds: float = 3600
    """How long an unused upload or session is kept."""
    drain_seconds: int = 30
    """How long work may go on once the server is told to stop."""

    def __post_init__(self) -> None:
        for name in (option.name for option in fields(self) if option.type in (int, float)):
            if not getattr(self, name) >= 0:
                raise InputError(f"--{name.replace('_', '-')} must be 0 or more.")
        if self.api_key and not all("!" <= character <= "~" for character in self.api_key):
            raise InputError("WORKINGS_API_KEY must be printable ASCII, with no spaces.")
        if self.allow_host and not self.api_key:
            raise InputError("--allow-host lets other machines in. Set WORKINGS_API_KEY first.")
