"""Words by which a phrase is a place, a term or an idiom, and no person's name.

A word that is also a common name, such as "Will", "An" or "Page", has no place in the first list.
"""

import re
from collections.abc import Sequence

_ANYWHERE = """
the of and or for in on at by as is it if with from that this not no my your our you we be are was
know about all any per much very thank thanks please see talk what how oh right back end out off
one two ten first last next today tomorrow morning hour hours minute minutes seconds year years
month week time date zone percent miles metres meters dollars number amount total rate value cost
united avenue road district city state states kingdom republic union european american island
university college school institute bachelor doctor limited company corporation department office
officer chief executive manager director president agency bureau bank group team staff board
artificial machine learning language neural network large model deep natural data database science
human resources public private national international general standard global central federal
appendix chapter section figure volume table version plan option type level item unit code key
customer client user account service services support sales order purchase invoice product project
business market marketing finance financial tax credit debit card insurance policy terms return
quality assurance control system systems interface experience engine search request pull review
computer digital virtual memory access server web internet protocol file format query source open
processing programming engineering testing training planning operating security privacy personal
health medical care blood pressure heart emergency room social media research report annual
question questions answer asked example possible frequently performance intelligence energy
"""
_AT_THE_START = "new los las san great north south east west middle main master post page"
_ENDING = re.compile(r".{3}(?:[st]ions?|ology|ility|ship|ware|ical|ative|[a-z]ments?|[a-z]day)\Z")
_TERMS, _OPENINGS = frozenset(_ANYWHERE.split()), frozenset(_AT_THE_START.split())


def is_term(words: Sequence[str]) -> bool:
    lower = [word.lower() for word in words]
    if lower[0] in _OPENINGS or lower == ["hong", "kong"]:
        return True
    return any(word in _TERMS or _ENDING.search(word) for word in lower)
