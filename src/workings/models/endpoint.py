"""A model's address and key, with the secrets to keep out of messages."""

from base64 import b64encode
from collections.abc import Iterator
from ipaddress import ip_address
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from workings.core.errors import InputError
from workings.models.secrets import Secrets

# Gateways put tokens in the path, beside words such as `deployments` that are not secret.
_SHORTEST_PATH_TOKEN = 16


class Endpoint:
    def __init__(self, url: str | None, key: str | None) -> None:
        parts = _split(url) if url else urlsplit("")
        self.key = key
        self.url = parts._replace(query="", fragment="").geturl().rstrip("/") or None
        """None where the SDK chooses it."""
        self.query = dict(parse_qsl(parts.query, keep_blank_values=True))
        self.origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}" if url else None
        """The part of the URL that is safe to show."""
        self.is_loopback = _is_loopback(parts.hostname or "")
        self.secrets = Secrets()
        self.secrets.add(key, *_credentials(parts))


def _split(url: str) -> SplitResult:
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or " " in url.strip():
        # The URL is not repeated, since it may hold a key.
        raise InputError(
            "--base-url must be an http or https URL, such as http://127.0.0.1:8080/v1"
        )
    return parts


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _credentials(parts: SplitResult) -> Iterator[str]:
    if parts.username or parts.password:
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        yield from (user, password, b64encode(f"{user}:{password}".encode()).decode())
    yield from (value or name for name, value in parse_qsl(parts.query, keep_blank_values=True))
    yield from (
        unquote(step) for step in parts.path.split("/") if len(step) >= _SHORTEST_PATH_TOKEN
    )
