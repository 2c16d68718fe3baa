"""Tells a rewritten tag, as in `Q:` to `[Question]`, from a speaker's name that was hidden."""

import re

from tracer.analysis.privacy.detectors.match import before
from tracer.analysis.privacy.placeholders import PERSONAL, placeholders

_SECTIONS = (
    "q(?:uestion|uery)?|answer|reply|response|request|prompt|input|output|context|instructions?|inst"
    "|note|nb|tip|hint|example|topic|subject|title|task|todo|fixme|command|cmd|action|thought"
    "|observation|result|source|info|debug|warn(?:ing)?|error|important|urgent|问题?|答案?|回答|注意"
)
_ROLES = "user|human|me|you|assistant|ai|bot|agent|system|tool|customer|client|用户|助手|系统"
_SECTION = re.compile(f"(?i){_SECTIONS}")
_TAG = re.compile(rf"(?i)[a-z]\d{{0,2}}|{_SECTIONS}|{_ROLES}")
_PERSONAL = re.compile(f"(?i){PERSONAL}")
_LINE_START = re.compile(r"(?:\A|\n)\W*\Z")
_COLON = re.compile(r"\W{0,2}[:：]")
_ONE_WORD = re.compile(r"/?\w{1,20}")


def is_tag(text: str, start: int, end: int, put: str) -> bool:
    """Whether the placeholder that opens `put` is another way to write `text[start:end]`."""
    opens_line, has_colon = _LINE_START.search(before(text, start)), _COLON.match(text, end)
    if not ((opens_line or has_colon) and _ONE_WORD.fullmatch(text, start, end)):
        return False
    marks = placeholders(put)
    if not marks or marks[0].certain:
        return False
    old = text[start:end].lstrip("/").lower()
    new = put[marks[0].start : marks[0].end].strip("[]<>{}【】 :").lower()
    if _TAG.fullmatch(old):
        return True
    if not (opens_line and (has_colon or text[start] == "/")):
        return False
    is_spelled_out = new.startswith(old) or old.startswith(new)
    return bool(_SECTION.fullmatch(new)) or (is_spelled_out and not _PERSONAL.match(new))
