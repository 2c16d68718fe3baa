"""Cards, IBANs, identity numbers and phones. Where a number has a checksum, it must hold."""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache

import phonenumbers
from stdnum import iban, luhn, numdb
from stdnum.cn import ric
from stdnum.us import itin, ssn

from tracer.analysis.privacy.detectors.match import Detector, Match, before

_DIGITS = re.compile(r"[0-9](?:[ ().-]{0,2}+[0-9]){6,}+")
"""Seven digits close together. Only such stretches are tried against the shapes below."""

_ISSUER = re.compile(
    r"4(?:\d{12}|\d{15}|\d{18})|(?:5[0-8]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}"
    r"|35\d{14}|6\d{15,18}"
)
_BIRTH_DATE = re.compile(r"(?:18|19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])")
_DATE = re.compile(r"(?:19|20)\d\d[-.]\d\d?[-.]\d\d?|\d\d?[-.]\d\d?[-.](?:19|20)\d\d")
_SSN_LABEL = re.compile(r"(?i)(?:ssn|social.security|itin|社会安全号)[^\d\n]{0,16}\Z")
_PHONE_LABEL = re.compile(
    r"(?i)(?:phone|mobile|whatsapp|(?<![a-z])(?:tel|cell|fax|call(?: me| us| him| her)?)(?![a-z])"
    r"|电话|電話|手机|手機|致电|座机)(?:[\W_]|number|no|is|at|on|号码?|是|为){0,8}\Z"
)
_OTHER_LABEL = re.compile(
    r"(?i)(?:(?<![a-z])(?:order|invoice|tracking|serial|sku|isbn|part|ticket|ref)|订单|单号|编号)"
    r"(?:[\W_]|number|no|id|is|号|是){0,6}\Z|[$€£¥#]\Z"
)
_GROUP = re.compile("[0-9]+")
_AMOUNT = re.compile(r"\+\d+\.\d{1,8}|\+\d+0{5}")
_RANGE_DIGITS = 4
_TRUNK_COUNTRIES = (49, 44, 86, 33, 81, 61)
"""The calling codes tried for a number that is written with a leading 0 and without one."""


def _digits(number: str) -> str:
    return "".join(_GROUP.findall(number))


def _is_card(number: str, lead: str) -> bool:
    digits = _digits(number)
    return bool(_ISSUER.fullmatch(digits) and luhn.is_valid(digits))


def _is_chinese_id(number: str, lead: str) -> bool:
    # Not `ric.is_valid`: its list of counties refuses numbers that were really issued.
    number = number.replace(" ", "").upper()
    return bool(_BIRTH_DATE.match(number, 6)) and ric.calc_check_digit(number) == number[-1]


def _is_ssn(number: str, lead: str) -> bool:
    if _SSN_LABEL.search(lead):
        return True
    valid = "-" in number and (ssn.is_valid(number) or itin.is_valid(number))
    return valid and not _OTHER_LABEL.search(lead)


def _is_in_use(country: int, digits: str) -> bool:
    national = digits.lstrip("0")
    return _is_range_in_use(country, national[:_RANGE_DIGITS], len(national))


@lru_cache(maxsize=20_000)
def _is_range_in_use(country: int, prefix: str, length: int) -> bool:
    """The library is slow, so it is asked about one number of each range."""
    number = phonenumbers.PhoneNumber(country, int(prefix.ljust(length, "5") or 0))
    return phonenumbers.is_valid_number(number)


@cache
def _lengths(country: int) -> frozenset[int]:
    """How many digits may follow a calling code. None, if there is no such code."""
    numbers = {n: phonenumbers.PhoneNumber(country, int("5" * n)) for n in range(4, 15)}
    reason, possible = phonenumbers.is_possible_number_with_reason, phonenumbers.ValidationResult
    return frozenset(n for n, number in numbers.items() if reason(number) == possible.IS_POSSIBLE)


def _dialled(number: str) -> tuple[int, str] | None:
    """The calling code and the rest, if the rest has a length that the country uses."""
    digits = _digits(number)
    if 8 <= len(digits) <= 16 and digits[0] != "0" and not _AMOUNT.fullmatch(number):
        for size in (1, 2, 3):
            country, rest = int(digits[:size]), digits[size:]
            if not _lengths(country).isdisjoint((len(rest), len(rest.removeprefix("0")))):
                return country, rest
    return None


def _international(text: str, first: int, last: int) -> Iterator[Match]:
    """Another number may follow a phone's last group, so it can end after any of them.

    Numbers in examples, and in ranges newer than the library, have only the right length.
    """
    for found in _INTERNATIONAL.finditer(text, first, last):
        ends = [group.end() for group in _GROUP.finditer(text, *found.span())]
        dialled = {end: each for end in ends if (each := _dialled(text[found.start() : end]))}
        if len(dialled) > 1:
            dialled = {end: each for end, each in dialled.items() if _is_in_use(*each)} or dialled
        if dialled:
            yield Match(found.start(), max(dialled), "phone")


def _is_chinese_mobile(number: str, lead: str) -> bool:
    if number.endswith("000000") or _OTHER_LABEL.search(lead):
        return False
    return _is_in_use(86, _digits(number)[-11:])


def _is_american(number: str, lead: str) -> bool:
    if _OTHER_LABEL.search(lead):
        return False
    punctuated = not number.replace(" ", "").isdigit()
    return punctuated or _is_in_use(1, _digits(number)[-10:])


def _is_national(number: str, lead: str) -> bool:
    if not 10 <= len(_digits(number)) <= 12 or _DATE.match(number) or _OTHER_LABEL.search(lead):
        return False
    return any(_is_in_use(country, _digits(number)) for country in _TRUNK_COUNTRIES)


def _is_labelled_phone(number: str, lead: str) -> bool:
    return bool(_PHONE_LABEL.search(lead)) and not _DATE.match(number)


def _shape(pattern: str) -> re.Pattern[str]:
    """A number that is not a piece of a word, an identifier or a decimal fraction."""
    opens = r"(?=[\d(+])(?<![A-Za-z0-9])(?<!\d\.)(?<![0-9a-f]{4}-)"
    return re.compile(rf"{opens}(?=({pattern})(?![A-Za-z0-9]|\.\d|-[0-9a-f]{{4}}))", re.ASCII)


_INTERNATIONAL = re.compile(
    r"(?<![A-Za-z0-9])\+\d{1,15}+(?:[ ().-]{1,2}\d{1,12}+){0,6}(?![A-Za-z0-9]|\.\d)", re.ASCII
)
_SHAPES: list[tuple[str, re.Pattern[str], Callable[[str, str], bool]]] = [
    ("cn_id", _shape(r"[1-8]\d{5} ?\d{8} ?\d{3}[\dXx]"), _is_chinese_id),
    ("credit_card", _shape(r"\d{4}(?:[ -]\d{4}){3}[ -]\d{3}"), _is_card),
    ("credit_card", _shape(r"\d{4}(?:[ .-]?\d{4}){3}|\d{4}[ -]\d{6}[ -]\d{4,5}"), _is_card),
    ("credit_card", _shape(r"\d{13,19}"), _is_card),
    ("us_ssn", _shape(r"\d{3}-\d\d-\d{4}|\d{3} ?\d\d ?\d{4}"), _is_ssn),
    ("phone", _shape(r"(?:86[ -]?)?1[3-9]\d[ -]?\d{4}[ -]?\d{4}"), _is_chinese_mobile),
    (
        "phone",
        _shape(r"(?:1[ .-])?(?:\([2-9]\d\d\) ?|[2-9]\d\d[ .-])\d{3}[ .-]\d{4}"),
        _is_american,
    ),
    ("phone", _shape(r"(?<!\d[-:])\(?0[1-9]\d{0,3}\)?(?:[ .-]\d{2,8}){1,4}"), _is_national),
    ("phone", _shape(r"[+(]?\d(?:[ ().-]{0,2}\d){6,14}"), _is_labelled_phone),
]
"""The most certain first: a later shape cannot claim digits that an earlier one took."""


def _numbers(text: str) -> Iterator[Match]:
    for stretch in _DIGITS.finditer(text):
        first, last = max(0, stretch.start() - 2), stretch.end()
        if last - first < 32 and _DATE.fullmatch(stretch[0]):
            continue
        taken: set[int] = set()
        for match in _international(text, first, last + 2):
            taken.update(range(match.start, match.end))
            yield match
        for kind, shape, is_valid in _SHAPES:
            if len(taken) > len(stretch[0]) - 4:
                break
            for found in shape.finditer(text, first, last + 6):
                start, end = found.span(1)
                free = start < last and taken.isdisjoint(range(start, end))
                if free and is_valid(found[1], before(text, start)):
                    taken.update(range(start, end))
                    yield Match(start, end, kind)


_IBAN = re.compile(r"[0-9](?<=(?<![A-Za-z0-9])[A-Za-z]{2}.)[0-9]")


@cache
def _iban_shape(country: str) -> re.Pattern[str] | None:
    """A country fixes the length, which says where a spaced IBAN ends and the next word starts."""
    parts = numdb.get("iban").info(country)[0][1].get("bban", "")
    length = sum(map(int, re.findall(r"\d+", parts)))
    return re.compile(rf"(?:[ -]?[A-Za-z0-9]){{{length}}}(?![A-Za-z0-9])") if length else None


def _ibans(text: str) -> Iterator[Match]:
    for check_digits in _IBAN.finditer(text):
        start = check_digits.start() - 2
        shape = _iban_shape(text[start : start + 2].upper())
        rest = shape and shape.match(text, check_digits.end())
        if rest and iban.is_valid(text[start : rest.end()], check_country=False):
            yield Match(start, rest.end(), "iban")


NUMBERS = Detector(_numbers, r"\d(?:[ ().-]{0,2}\d){6}")
IBANS = Detector(_ibans, r"(?:^|[[:^alnum:]])[A-Za-z]{2}\d\d(?:[ -]?[[:alnum:]]){11}")
