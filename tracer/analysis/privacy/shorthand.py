"""Values that gave way to a shorthand for them: initials, a format such as YYYY-MM-DD, a year."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tracer.analysis.privacy.detectors.match import before
from tracer.analysis.privacy.hunks import Hunk
from tracer.analysis.privacy.names import CAPITALISED, PARTICLE, is_given_name

_REACH = 24
"""How far a name or a number may stretch beyond the part of it that changed."""
_CAPITAL = "[A-ZÀ-ÞĀ-ſА-Я]"
_INITIALS = re.compile(
    rf"(?<![\w.]){_CAPITAL}\.(?:[ -]?{_CAPITAL}\.){{0,4}}(?:{_CAPITAL}\b)?(?![A-Za-z])"
    rf"|(?<=[a-z] ){_CAPITAL}\b"
)
_NAME_BEFORE, _NAME_AFTER = re.compile(rf"{CAPITALISED} \Z"), re.compile(f" {CAPITALISED}")
_NO_PERSON = re.compile(
    r"\b(?:New|United|Los|Las|San|Hong|Great|European|North|South|East|West|Street|Avenue|Road"
    r"|District|City|States?|University|Bachelor|Master|Doctor|Limited|Company|Department|Office"
    r"|Officer|Post|Artificial|Machine|Human|Public|National|International|General|Standard"
    r"|Appendix|Chapter|Section|Figure|Volume|Page)\b"
)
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
        yield from _names(old, new, hunk)
        yield from _numbers(old, new, hunk)


def _names(old: str, new: str, hunk: Hunk) -> Iterator[Shortened]:
    reached = hunk.start
    for initials in _INITIALS.finditer(
        new, hunk.first, hunk.last + 1
    ):  # A full stop may be shared.
        letters = re.findall(r"\w", initials[0])
        words = f"[ -](?:{PARTICLE})?".join(
            rf"{each}[^\W\d_]{{1,30}}(?:['’]\w+)?" for each in letters
        )
        name = re.compile(rf"\b{words}").search(old, reached, min(hunk.end, reached + 200))
        if name is None:
            continue
        reached = name.end()
        left, right = (
            _NAME_BEFORE.search(before(old, name.start())),
            _NAME_AFTER.match(old, reached),
        )
        beside = "".join(each[0] for each in (left, right) if each)
        is_name = len(letters) > 1 or bool(beside and not _NO_PERSON.search(beside))
        if "." not in initials[0]:
            is_name = left is not None and is_given_name(left[0].strip())
        if is_name and not _NO_PERSON.search(name[0]):
            yield Shortened(*name.span(), "name")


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
