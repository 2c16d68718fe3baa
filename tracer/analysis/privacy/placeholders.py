"""What redactors leave in a value's place: `[REDACTED_EMAIL]`, `<PERSON>`, `****`, a hash."""

import re
from typing import Literal, NamedTuple

from tracer.analysis.privacy.detectors.match import CJK

Strategy = Literal["redact", "mask", "hash", "block"]

PERSONAL = (
    "(?:first|last|full|user|sur)?[ _]?name|person|people|user|customer|client|patient|employee"
    "|individual|e-?mail|phone|mobile|address|location|city|company|org|card|account|iban|ssn|dob"
    "|birth(?:day|date)|passport|id|secret|password|token|tok|pii|private|confidential|sensitive"
    "|anon(?:ymous|ymi[sz]ed)?|redacted|masked|hidden|removed|censored|scrubbed"
    "|姓名|人名|用户|客户|患者|员工|邮箱|电话|手机号?|地址|身份证号?|卡号|匿名|已?(?:隐藏|脱敏|屏蔽)"
)
"""Words for what a placeholder stands for. They mark one whose form alone would not."""

_INSIDE = rf"[A-Za-z{CJK}*#][\w :*#-]{{0,60}}+"
_NAMED = rf"(?i:{PERSONAL})(?:[ _:-]?(?:(?i:{PERSONAL}|number)|\d{{1,4}})){{0,2}}"
_BRACKETED = (
    rf"\[\[{_INSIDE}\]\]|\[{_INSIDE}\](?!\()|<<{_INSIDE}>>|<{_INSIDE}>|\{{\{{ ?{_INSIDE}\}}\}}"
    rf"|\{{{_INSIDE}\}}|[【⟦〔]{_INSIDE}[】⟧〕]|[(（«]{_NAMED}[)）»]|<{_NAMED}/>"
    rf"|__{_NAMED}__|%{_NAMED}%|#{_NAMED}#|\$(?=[A-Z]){_NAMED}\b"
)
_BLOTS = r"[*█•●■×＊]++|(?<=[^\n#])#{3,}+|X{3,}+|x{3,}+|_{3,}+|〇{3,}+|某++|🔒++"
_BARE = (
    r"[A-Z_]{0,30}(?:REDACTED|MASKED)[A-Z_0-9]{0,30}|[A-Z][A-Z_]{2,30}_(?:\d\d?|0\d{2,3})"
    r"|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    rf"|(?=[A-Z]{{3}})(?i:{PERSONAL})[_-]\d{{1,8}}"
    r"|(?:[a-z]\w{0,15}[_:-])?(?=[0-9]{0,63}[a-f])[0-9a-f]{8,64}"
)
PATTERN = re.compile(rf"{_BRACKETED}|{_BLOTS}|(?<![A-Za-z0-9_])(?:{_BARE})(?![A-Za-z0-9_])")
_HASH = re.compile(r"(?<![a-z0-9])(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{8,64}\W*\Z|(?i:hash)")
_STARS = re.compile(r"\W?[*█•●■×＊#Xx_〇某]+\W?")
_SAYS_SO = re.compile(r"(?i)redact|mask|censor|hidden|scrub|anonym|pii|sensitive|隐藏|脱敏|屏蔽")
_SAYS_OTHERWISE = re.compile(
    r"(?i)truncat|clear|omit|summar|trim|snip|more|blocked|error|empty|continu|skip|image"
    r"|attach|cached|warning|notice|disclaimer|refus|denied|withheld|offload|截断|省略"
)
"""These mark text that was cut for its size or replaced by a notice, not for what it holds."""
_MARKUP = re.compile(r"<(?:[a-zA-Z]\w?|div|span|code|pre|strong|html|body|table|think)>")
_REMARK = re.compile(rf"[\[<(【]{_INSIDE}[\]>)】]")
_NAMES_PERSONAL = re.compile(rf"(?i)(?<![a-z])(?!removed)(?:{PERSONAL}|personal)(?![a-z])")
_NOT_A_TYPE = {"redacted", "masked", "hash", "hashed", "removed", "hidden", "censored", "pii"}


class Placeholder(NamedTuple):
    start: int
    end: int
    strategy: Strategy
    label: str
    """The type that it names, if any."""
    certain: bool
    """It could be nothing but a redaction. Square brackets and hex digits have other uses."""


def placeholders(text: str) -> list[Placeholder]:
    found = []
    for match in PATTERN.finditer(text):
        mark = match[0]
        certain = bool(_SAYS_SO.search(mark))
        if _STARS.fullmatch(mark):
            found.append(Placeholder(*match.span(), "mask", "", len(mark) > 2))
        elif _HASH.search(mark):
            label = _label(mark.partition("_hash")[0]) if "_hash" in mark else ""
            found.append(Placeholder(*match.span(), "hash", label, "hash" in mark.lower()))
        elif certain or not (_SAYS_OTHERWISE.search(mark) or _MARKUP.fullmatch(mark)):
            strategy: Strategy = "mask" if "mask" in mark.lower() else "redact"
            found.append(Placeholder(*match.span(), strategy, _label(mark), certain))
    return found


def is_notice(text: str) -> bool:
    """Whether a text is one bracketed remark that names nothing personal: `[old tool output]`."""
    if not _REMARK.fullmatch(text) or _SAYS_SO.search(text) or _HASH.search(text):
        return False
    return _NAMES_PERSONAL.search(text) is None


def _label(mark: str) -> str:
    words = re.findall("[a-z]+", mark.lower())
    return "_".join(word for word in words if word not in _NOT_A_TYPE)[:40]
