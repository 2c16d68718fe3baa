"""User names in the paths of home folders."""

import re
from collections.abc import Iterator

from tracer.analysis.privacy.detectors.match import CJK, Detector, Match, before

_WORD = rf"[^\W{CJK}]"
_NAME = rf"{_WORD}(?:{_WORD}|[.-](?={_WORD})){{1,31}}|[{CJK}]{{2,4}}(?=[/\\])"
_UNIX = re.compile(rf"/(?:home|Users)/({_NAME})")
_WINDOWS = re.compile(rf":(?<=[A-Za-z]:)[\\/]{{1,2}}[Uu]sers[\\/]{{1,2}}(\w+ \w+(?=\\)|{_NAME})")
_IN_WEB_ADDRESS = re.compile(r"https?://\S*\Z")
_NOBODY = frozenset(
    [
        "admin",
        "administrator",
        "all",
        "app",
        "appuser",
        "default",
        "dev",
        "ec2-user",
        "guest",
        "index",
        "index.html",
        "jovyan",
        "linuxbrew",
        "me",
        "name",
        "node",
        "public",
        "redacted",
        "root",
        "runner",
        "shared",
        "test",
        "ubuntu",
        "user",
        "username",
        "user_name",
        "vscode",
        "www",
        "xxx",
        "xxxx",
        "you",
        "your-name",
        "your_name",
        "yourname",
    ]
)
"""Accounts that name no person. Masking these words would only garble ordinary text."""


def _user_names(text: str) -> Iterator[Match]:
    for pattern in (_UNIX, _WINDOWS):
        for found in pattern.finditer(text):
            on_the_web = _IN_WEB_ADDRESS.search(before(text, found.start(), 100))
            if found[1].lower() not in _NOBODY and not found[1].isdigit() and not on_the_web:
                yield Match(*found.span(1), "user_name")


USER_NAMES = Detector(_user_names, r"/home/|[Uu]sers[\\/]")
