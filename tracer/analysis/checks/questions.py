"""Tells a hook's question about a tool call from one about something else, by its subject.

"Proceed?" has none, so it is about the call that waits. "Allow cookies?" has one of its own.
"""

import re

from tracer.analysis.decisions import Approval, Decision
from tracer.analysis.privacy.detectors.match import CJK
from tracer.recording.values import leaves

_GO_ON = r"approv\w*|authori[sz]\w*|proceed|continue|go|run|execut\w+|批准|继续|执行"
_AGREE = (
    r"allow\w*|accept|agree|confirm\w*|permi\w+|ok|okay|sure|really|review|may|shall|should|can"
    r"|(?:do|send) (?:it|this|that)|同意|允许|确[认定]|可以"
)
_FILLER = (
    r"(?:do|would|are|will) you|you(?=\W*(?:really )?(?:want|wish))|an?|the|this|that|these|those"
    r"|it|i|me|to|of|for|with|on|in|at|by|from|as|and|or|is|be|do|let|use|now|ahead|anyway|still"
    r"|please|want|wish|like|yes|no|y|n|required?|requires|need(?:ed|s)?|following|pending|human"
    r"|agent|assistant|question|message|prompt|type|text|reject|deny|true|false"
    r"|是否|需?要|[请您你我吗的此该本]|这[个些]?|使用"
)
_CALL = r"tools?|calls?|actions?|operations?|commands?|steps?|requests?|工具|调用|操作|命令"
_LETTER = rf"[^\W_{CJK}]"


def _words(pattern: str) -> re.Pattern[str]:
    """These as whole words. Chinese has no spaces, so its words may stand anywhere."""
    edge = rf"(?:(?<!{_LETTER})|(?!{_LETTER}))"
    return re.compile(rf"{edge}(?:{pattern}){edge}")


_GOES_ON, _ASKS_LEAVE = _words(_GO_ON), _words(f"{_GO_ON}|{_AGREE}")
_SAYS_NOTHING, _NAMES_A_CALL = _words(f"{_GO_ON}|{_AGREE}|{_FILLER}"), _words(_CALL)
_POINTS_AT_IT = re.compile(rf"\b(?:{_GO_ON})(?: with)? (?:this|these)(?: \w+){{1,2}}\W*$")
_ASKS_TO_STOP = re.compile(r"\W*(?:[a-z]+ ){0,4}?(skip|cancel|abort|stop|block|reject|deny)\b")
_VERDICT = re.compile("approv|accept|allow|reject|den[yi]|declin|同意|批准|拒绝")
_WORD = re.compile(rf"{_LETTER}+|[{CJK}]{{1,2}}")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？\n])")
_PRONOUNS = frozenset({"we", "us", "our", "you", "your"})
_LONGEST = 2_000
_STEM = 4


def is_about_the_call(decision: Decision) -> bool:
    approval = decision.approval
    text = _text(approval.value)
    if approval.form != "custom" or not text or decision.verdict == "edit":
        return True
    sentences = _SENTENCE_END.split(text)
    asked = next((each for each in reversed(sentences) if re.search("[?？]", each)), text)
    has_verdict = _VERDICT.search(_text(decision.value))
    if not has_verdict and _asks_to_stop(asked, approval):
        return False  # Here a no lets the call run.
    if _shows_the_call(approval, text) or _POINTS_AT_IT.search(asked):
        return True
    if has_verdict and not _SAYS_NOTHING.search(text):
        return True  # The wording is not English or Chinese, so only the answer can be read.
    own, other = _subjects(asked, approval)
    if own or other:
        return own >= other
    if _GOES_ON.search(asked):
        return True
    # "Allow?" takes its subject from what was said before it.
    own, other = _subjects(text, approval)
    return bool(own or (not other and _ASKS_LEAVE.search(asked)))


def _asks_to_stop(asked: str, approval: Approval) -> bool:
    stop = _ASKS_TO_STOP.match(asked)
    return bool(stop and stop[1] not in approval.tool.lower() and not _GOES_ON.search(asked))


def _shows_the_call(approval: Approval, text: str) -> bool:
    """Whether the call is there as data, or by a name that is no word of a language."""
    fields = list(approval.value.values()) if isinstance(approval.value, dict) else []
    if approval.tool in fields or (approval.args and approval.args in (approval.value, *fields)):
        return True
    names = [each for each in (approval.tool, approval.call_id) if each and not each.isalnum()]
    return any(name.lower() in text for name in names)


def _subjects(text: str, approval: Approval) -> tuple[int, int]:
    """How much of a text is about the call, and how much about something else, in words."""
    text, own = text[:_LONGEST], 0
    arguments = approval.args if isinstance(approval.args, dict) else {}
    for value in leaves([approval.call_id, *arguments.values()]):
        quoted = str(value).lower() if type(value) in (str, int, float) else ""
        if len(quoted) > 1 and quoted in text and not _SAYS_NOTHING.fullmatch(quoted):
            text, times = _words(re.escape(quoted)).subn(" ", text)
            own += 2 * bool(times)  # A verb goes with it, which need not be the tool's name.
    text, calls = _NAMES_A_CALL.subn(" ", text)
    names = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", " ".join([approval.tool, *map(str, arguments)]))
    known = _WORD.findall(names.lower())
    words = _WORD.findall(_SAYS_NOTHING.sub(" ", text))
    others = [word for word in words if not any(_is_form_of(word, each) for each in known)]
    own += calls + len(words) - len(others)
    return own, 0 if _PRONOUNS.issuperset(others) else len(others)


def _is_form_of(word: str, name: str) -> bool:
    """As "deletion" is of "delete"."""
    stem = name[: max(_STEM, len(name) - 1)]
    return word.startswith(stem) if len(name) >= _STEM else word == name


def _text(value: object) -> str:
    return "\n".join(each for each in leaves(value) if isinstance(each, str)).lower()
