"""One value can be written in several ways. `plain` and `folded` keep every character's place."""

import json
import re
from urllib.parse import quote, quote_plus

_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # Full-width forms.
_PLAIN |= dict.fromkeys((0xA0, 0x2009, 0x202F, 0x3000), ord(" "))
_PLAIN |= dict.fromkeys(range(0x2010, 0x2014), ord("-"))
_PLAIN |= dict.fromkeys(range(0xD800, 0xE000), 0xFFFD)  # Lone surrogates.
_PLAIN[ord("İ")] = ord("I")  # The only letter whose lower case is longer.
_ODD = re.compile("[\uff01-\uff5e\xa0\u2009\u202f\u3000\u2010-\u2013\ud800-\udfffİ]+")
_GROUPED = frozenset({"credit_card", "phone", "iban", "us_ssn", "cn_id", "mac_address"})
_UNPRINTABLE = re.compile("[\0\ud800-\udfff]")


def plain(text: str) -> str:
    """The text with ASCII in the place of its look-alikes."""
    return text if text.isascii() else _ODD.sub(lambda odd: odd[0].translate(_PLAIN), text)


def folded(text: str) -> str:
    return plain(text).lower()


def canonical(value: str, kind: str) -> str:
    """What the spellings of one value have in common: a card is the same without its spaces."""
    value = folded(value)
    if kind == "email":
        return value.replace("%40", "@").replace("%2b", "+")
    if kind not in _GROUPED:
        return value
    if kind == "phone":  # These countries' numbers are written with and without their code.
        value = re.sub(r"^(?:\+1|1(?=[ (.-])|\+?86(?=[ -]?1\d\d[ -]?\d{4}[ -]?\d{4}$))", "", value)
    return re.sub("[ ().:+-]", "", value)


def spellings(value: str, kind: str) -> set[str]:
    """The folded forms to look for: as it was found, in JSON, and in a URL."""
    forms = {value, canonical(value, kind)}
    value = displayable(value)
    forms |= {json.dumps(value)[1:-1], quote(value, safe=""), quote_plus(value)}
    return {folded(form) for form in forms if form}


def displayable(text: str) -> str:
    """Text that any page, JSON reply and database accepts."""
    if text.isascii() and "\0" not in text:
        return text
    return _UNPRINTABLE.sub(lambda odd: "␀" if odd[0] == "\0" else "\ufffd", text)
