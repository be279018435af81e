"""Keeps keys out of messages, replies and the SDKs' logs."""

import functools
import json
import logging
import re
import traceback
from typing import Any
from urllib.parse import quote

HIDDEN = "[hidden]"
# Local servers take placeholders such as `EMPTY`, which a program may also use as a name.
_SHORTEST_REAL_KEY = 12
_SDK_LOGGERS = ("anthropic", "boto", "google", "httpcore", "httpx", "openai", "urllib3")


class Secrets:
    def __init__(self) -> None:
        self._spellings: tuple[str, ...] = ()
        self.keys: tuple[str, ...] = ()
        """The spellings that are too long to turn up in a reply by chance."""

    def add(self, *secrets: str | None) -> None:
        spellings = {
            spelling
            for secret in secrets
            if secret
            for spelling in (
                secret,
                quote(secret),
                quote(secret, safe=""),
                json.dumps(secret)[1:-1],
            )
        }
        if spellings:
            self._include(spellings)
            _in_logs()._include(spellings)

    def _include(self, spellings: set[str]) -> None:
        # Longest first, so that a secret inside another leaves none of the longer behind.
        self._spellings = tuple(sorted({*self._spellings, *spellings}, key=len, reverse=True))
        self.keys = tuple(key for key in self._spellings if len(key) >= _SHORTEST_REAL_KEY)

    def hide_keys(self, text: str) -> str:
        """For a model's own words, which are otherwise left alone."""
        for key in self.keys:
            text = text.replace(key, HIDDEN)
        return text

    def hide(self, text: str) -> str:
        """For diagnostics. A short secret is hidden too, where it stands as a word."""
        text = self.hide_keys(text)
        for short in self._spellings[len(self.keys) :]:
            text = re.sub(rf"(?<![^\W_]){re.escape(short)}(?![^\W_])", HIDDEN, text)
        return text


@functools.cache
def _in_logs() -> Secrets:
    """The secrets that the SDKs' log records lose.

    They log URLs, headers and error bodies, and a logger's filters miss its children's records,
    so the records are cleaned as they are made.
    """
    secrets, make_record = Secrets(), logging.getLogRecordFactory()

    def make_clean_record(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = make_record(*args, **kwargs)
        if (record.name or "").startswith(_SDK_LOGGERS):
            record.msg, record.args = secrets.hide(record.getMessage()), ()
            if record.exc_info:
                trace = "".join(traceback.format_exception(*record.exc_info))
                record.exc_info, record.exc_text = None, secrets.hide(trace)
        return record

    logging.setLogRecordFactory(make_clean_record)
    return secrets
