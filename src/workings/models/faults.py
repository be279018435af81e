"""Classifies each vendor's errors into one `Fault`, which says whether to retry."""

import json
import math
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from enum import Enum, auto
from typing import Any, Self

_TOO_LONG = re.compile(
    r"context.(length|window|size|limit)|(prompt|input|request) (is )?too (long|large)"
    r"|input token count|too many input tokens|maximum model length",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance|billing_hard_limit", re.IGNORECASE)
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key (not valid|expired)")
_FILTERED = re.compile(r"content_filter|content_policy_violation|invalid_prompt")


class Cause(Enum):
    OUTAGE = auto()
    THROTTLED = auto()
    NO_CREDIT = auto()
    BAD_KEY = auto()
    NOT_FOUND = auto()
    TOO_LONG = auto()
    FILTERED = auto()
    REFUSED = auto()


class Fault(Exception):
    """A failed attempt. Its text is the server's, so it may hold a key: never let one escape."""

    def __init__(
        self,
        message: str,
        *,
        status: int | None = None,
        code: str = "",
        parameter: str | None = None,
        retry_after: float | None = None,
    ) -> None:
        """`status` is None where there was no whole response."""
        super().__init__(message)
        self.message = message
        self.status = status
        self.code = code
        self.parameter = parameter
        self.retry_after = retry_after

    @classmethod
    def from_response(
        cls, status: int | None, body: Any, headers: Mapping[str, str] | None = None
    ) -> Self:
        """Vendors wrap an error in `error` or leave it bare; a proxy sends plain text."""
        error = body[0] if isinstance(body, list) and body else body
        if isinstance(error, dict):
            error = error.get("error") or error
        fields = error if isinstance(error, dict) else {}
        message = fields.get("message") or error or "no reason given"
        return cls(
            message if isinstance(message, str) else json.dumps(message),
            status=status,
            code=" ".join(str(fields[name]) for name in ("type", "code") if fields.get(name)),
            parameter=fields.get("param"),
            retry_after=_retry_after(headers or {}),
        )

    @classmethod
    def from_connection(cls, error: BaseException) -> Self:
        return cls(f"the connection failed ({str(error) or type(error).__name__})")

    @property
    def cause(self) -> Cause:
        text = f"{self.code} {self.message}"
        if self.status == 402 or _NO_CREDIT.search(text):
            return Cause.NO_CREDIT
        if self.status in (401, 403) or _BAD_KEY.search(text):
            return Cause.BAD_KEY
        if self.status == 413 or _TOO_LONG.search(text):
            return Cause.TOO_LONG
        if _FILTERED.search(self.code):
            return Cause.FILTERED
        return _by_status(self.status)


def _by_status(status: int | None) -> Cause:
    if status == 429:
        return Cause.THROTTLED
    if status is None or status in (408, 409, 424) or (status >= 500 and status != 501):
        return Cause.OUTAGE
    # A redirect, or a success that holds no reply, means that the URL is not the API's.
    return Cause.NOT_FOUND if status < 400 or status in (404, 405, 501) else Cause.REFUSED


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds to wait, from a count of milliseconds, a count of seconds or a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        value = headers.get(name, "")
        try:
            seconds = float(value) * unit
        except ValueError:
            date = parsedate_tz(value)
            seconds = mktime_tz(date) - time.time() if date else math.nan
        if math.isfinite(seconds):
            return max(seconds, 0)
    return None
