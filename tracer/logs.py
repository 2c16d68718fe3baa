"""Keeps recorded text, and noise, out of the server's own log."""

import logging
import traceback
from typing import Any


class PrivateFormatter(logging.Formatter):
    """Prints where an exception arose and its type. Its text may quote a conversation."""

    def format(self, record: logging.LogRecord) -> str:
        record.exc_text = None  # Another handler may have left the full text there.
        return super().format(record)

    def formatException(self, info: Any) -> str:
        chain: list[BaseException] = []
        error = info[1]
        while error is not None and error not in chain:
            chain.append(error)
            error = error.__cause__ or error.__context__
        parts = (
            "".join(traceback.format_tb(each.__traceback__)) + type(each).__name__
            for each in reversed(chain)
        )
        return "\n".join(["Traceback (TRACER_DEBUG=1 adds each error's text):", *parts])


def has_exception(record: logging.LogRecord) -> bool:
    """Django reports every refused request as well, with a path that may be a sign-in link."""
    return bool(record.exc_info)
