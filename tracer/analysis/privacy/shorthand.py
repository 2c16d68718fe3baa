"""Values that gave way to a shorthand for them: initials, a format such as YYYY-MM-DD, a year."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tracer.analysis.privacy.detectors.match import before
from tracer.analysis.privacy.hunks import Hunk
from tracer.analysis.privacy.initials import initialled

_REACH = 24
"""How far a number may stretch beyond the part of it that changed."""
_BLANK = r"(?:(?i:y{2,4}|m{2,3}|dd|hh|ss|n{2,12}|x{2,12})|[#*]{2,12}|\?{2,12})"
_FORMAT = re.compile(
    rf"(?<![A-Za-z])(?:(?<=\d[-/.:年]){_BLANK}|{_BLANK}(?=[-/.:年月](?:\d|{_BLANK}))"
    r"|(?i:yyyy(?:mmdd)?|(?:ddmm|mmdd)yyyy|n{4,20})|\?{4,20}"
    r"|(?<=\d)XX|XX(?=\d)|DATE|DOB)(?![A-Za-z])"
    r"|(?<![\d.,:])(?:0{2,4}(?:[-/]0{2,4}){2}|0{6,20})(?!\d)"
)
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"(?:{_DAY} (?:of )?{_MONTH}|{_MONTH} {_DAY}),? \d{{4}}|\d{{4}}年\d\d?月\d\d?日"
    r"|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?![-/.]?\d)"
)
_NUMBER = re.compile(rf"{_DATE.pattern}|\d+(?:[-/.:]\d+)*")
_DIGITS, _YEAR = re.compile(r"\d+"), re.compile(r"(?:19|20)\d\d")
_BIRTH = re.compile(
    r"(?i)(?:\bborn(?: on)?|\bdob|birth(?:day|date)?|出生于?|生日)(?: is|是)?\W{0,4}\Z"
)


class Shortened(NamedTuple):
    start: int
    end: int
    type: str


def shortened(old: str, new: str, hunk: Hunk) -> Iterator[Shortened]:
    """The values in one change of the text `old` for which `new` has a shorthand."""
    if hunk.start < hunk.end:
        yield from (Shortened(*name, "name") for name in initialled(old, new, hunk))
        yield from _numbers(old, new, hunk)


def _numbers(old: str, new: str, hunk: Hunk) -> Iterator[Shortened]:
    around = max(0, hunk.start - _REACH), hunk.end + _REACH
    numbers = [
        each
        for each in _NUMBER.finditer(old, *around)
        if each.start() < hunk.end and each.end() > hunk.start
    ]
    if not numbers:
        return
    put = new[max(0, hunk.first - _REACH) : hunk.last + _REACH]
    is_format = len(_FORMAT.findall(put)) > len(_FORMAT.findall(old[slice(*around)]))
    is_year = _YEAR.search(put) and len(_DATE.findall(put)) < len(_DATE.findall(old, *around))
    kept = {each.lstrip("0") for each in _DIGITS.findall(put)}
    for number in numbers:
        parts, is_date = _DIGITS.findall(number[0]), _DATE.fullmatch(number[0])
        if sum(map(len, parts)) < 4 or kept >= {each.lstrip("0") for each in parts}:
            continue
        if is_format or (is_date and is_year and _BIRTH.search(before(old, number.start()))):
            yield Shortened(*number.span(), "date" if is_date else "")
