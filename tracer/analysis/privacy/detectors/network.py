"""IP and MAC addresses."""

import ipaddress
import re
from collections.abc import Iterator

from tracer.analysis.privacy.detectors.match import Detector, Match, before

_IPV4_TAIL = re.compile(r"\.[0-9]{1,3}\.[0-9]{1,3}\.[0-9]{1,3}(?![A-Za-z0-9]|\.[0-9])")
_IPV4_HEAD = re.compile(r"(?<![A-Za-z0-9])(?<![0-9]\.)[0-9]{1,3}\Z")
_VERSION_LABEL = re.compile(
    r"(?i)(?:version|release|build|firmware|section|clause|paragraph|\bv|\bver|版本号?|[=~<>]=|[a-z]/(?<!//))"
    r"(?:[\s:\"'.=]|is|to){0,6}\Z"
)
_IPV6_TAIL = re.compile(
    r":[0-9A-Fa-f]{0,4}+:[0-9A-Fa-f:]{1,35}+(?:\.[0-9]{1,3}){0,3}(?![A-Za-z0-9])"
)
_IPV6_HEAD = re.compile(r"(?<![A-Za-z0-9])[0-9A-Fa-f]{4}\Z")
_MAC_TAIL = re.compile(
    r"([:-])(?<=(?<![A-Za-z0-9])(?<!(?<![A-Za-z0-9])[0-9A-Fa-f]{2}[:-])[0-9A-Fa-f]{2}.)"
    r"(?:[0-9A-Fa-f]{2}\1){4}[0-9A-Fa-f]{2}(?![A-Za-z0-9]|\1[0-9A-Fa-f]{2}(?![A-Za-z0-9]))"
)
_YEAR_TO_SECOND = re.compile(r"\d\d-(?:0[1-9]|1[0-2])-[0-3]\d-[0-2]\d-[0-5]\d-[0-5]\d")


def _names_a_host(text: str) -> bool:
    """Loopback, netmasks and the like are the same everywhere, and identify nobody."""
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return False
    return not (address.is_loopback or address.is_reserved or text.startswith("0."))


def _ip_addresses(text: str) -> Iterator[Match]:
    for tail in _IPV4_TAIL.finditer(text):
        if head := _IPV4_HEAD.search(before(text, tail.start(), 5)):
            start = tail.start() - len(head[0])
            is_version = _VERSION_LABEL.search(before(text, start))
            if _names_a_host(text[start : tail.end()]) and not is_version:
                yield Match(start, tail.end(), "ip")
    for tail in _IPV6_TAIL.finditer(text):
        if _IPV6_HEAD.search(before(text, tail.start(), 5)):
            start = tail.start() - 4
            address = re.sub("(?<!:):$", "", text[start : tail.end()])
            if _names_a_host(address):
                yield Match(start, start + len(address), "ip")


def _mac_addresses(text: str) -> Iterator[Match]:
    for tail in _MAC_TAIL.finditer(text):
        start = tail.start() - 2
        if not _YEAR_TO_SECOND.match(text, start):
            yield Match(start, tail.end(), "mac_address")


IP_ADDRESSES = Detector(_ip_addresses, r"\d(?:\.\d{1,3}){3}|[[:xdigit:]]{4}:[[:xdigit:]]{0,4}:")
MAC_ADDRESSES = Detector(_mac_addresses, "(?:[:-][[:xdigit:]]{2}){5}")
