"""Numbers in an address. What is no number is ignored, so a mangled link still shows its page."""

import re

from django.http import QueryDict


def numbers(query: QueryDict, name: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"[0-9]{1,9}", query.get(name, ""))]


def number(query: QueryDict, name: str) -> int | None:
    return next(iter(numbers(query, name)), None)
