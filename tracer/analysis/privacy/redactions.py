"""What the hooks of a run redacted, read from what they changed and not from what they are."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tracer.analysis.changes import short_circuited
from tracer.analysis.history import History
from tracer.analysis.privacy.detectors.scanner import Scanner
from tracer.analysis.privacy.edits import Edit, Removal
from tracer.analysis.privacy.pairs import (
    CONTENT_FIELDS,
    MESSAGE_FIELDS,
    Pair,
    field_name,
    laid_out_like,
    message_pairs,
    result_pairs,
    snapshot_pairs,
    value_pairs,
)
from tracer.analysis.privacy.placeholders import Strategy, is_notice
from tracer.recording.contents import Snapshot
from tracer.recording.runs import Recording
from tracer.recording.spans import Span
from tracer.recording.values import Digest, Instance

_REDACTOR = re.compile(r"(?i)redact|anonym|pseudonym|de.?identif")
_PSEUDONYMISED = ("user message", "tool result")
"""In a reply and its tool calls, such a middleware mostly turns pseudonyms back into names."""
_CODE = re.compile(r"(?!.*(?:REDACT|MASK|XXX))[\w:-]+", re.ASCII)
_PRIVACY_GUARD = re.compile(r"(?i)pii|privacy|sensitive|personal.?(?:data|info)|隐私|敏感|个人信息")
_SENTENCE = re.compile(r"\s\S+\s|[，。]")
_QUOTED = re.compile(
    r"""(?<!\w)['"“「]([^'"“”「」]{2,80})['"”」](?!:)|[:：] ?([^'":：]{2,80}?)[.。]?$"""
)
_REFUSAL = re.compile(
    r"(?i)pii|block|detected|sensitive|personal|privacy|not (?:allowed|permitted)|forbidden"
    r"|prohibited|violat|(?:input|message|prompt|request) contains|敏感|隐私|禁止|检测到"
)


class Redaction(NamedTuple):
    value: str
    type: str
    strategy: Strategy
    span: Span | None
    """The hook. None where a TracePolicy hides it, and the change only shows further on."""
    pair: Pair
    places: tuple[int, int]
    """Where the value was in the text before, and what took its place in the text after."""
    pseudonym: str = ""


def hides(span: Span) -> bool:
    """Whether a policy keeps some of a span's input or output from the recording."""
    return bool(span.start.hidden or (span.end and span.end.hidden))


def changed_unseen(span: Span) -> bool:
    """Whether a hook changed or refused something behind a policy."""
    if span.is_call or not hides(span):
        return False
    if any(attempt.start.changed for attempt in span.attempts):
        return True
    wrote = span.is_node and span.step is not None and "messages" in span.step.changed
    return wrote or bool(span.end and (span.end.changed or span.end.mutated or span.end.error))


class Redactions:
    """Remembers each edit, since a wrap hook makes the same one for every model call."""

    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self._edits: dict[tuple[str, str, bool, bool], tuple[str, list[Removal]]] = {}
        self._swaps: set[tuple[str, str]] = set()

    def of(self, run: Recording) -> list[Redaction]:
        """Works on a live run too: a wrap hook's request counts from when it is passed on."""
        found: list[Redaction] = []
        for span in run.spans:
            if span.is_call:
                continue
            for pair in _hook_pairs(span):
                found += self._in(pair, span)
            if span.end and (span.end.error or span.end.jump or short_circuited(span)):
                found += list(self._blocked(span)) or self._turned_away(span)
        if any(map(changed_unseen, run.spans)):
            explained = {each.value for each in found}
            for pair in _pairs_across_hidden_hooks(run):
                found += (each for each in self._in(pair, None) if each.value not in explained)
        return found

    def _in(self, pair: Pair, span: Span | None) -> Iterator[Redaction]:
        if pair.field not in CONTENT_FIELDS and _CODE.fullmatch(pair.after):
            return  # A state key that goes from "start" to "STEP_1" is keeping count.
        if is_notice(pair.after) and _is_cleared(pair, span):
            return
        is_redactor = bool(span and _REDACTOR.search(span.name)) and pair.field in _PSEUDONYMISED
        key = (pair.before, pair.after, pair.is_copy, is_redactor)
        if key not in self._edits:
            edit = Edit(pair.before, laid_out_like(pair.before, pair.after), self._scanner)
            removals = edit.removals(is_copy=pair.is_copy, is_redactor=is_redactor)
            self._edits[key] = edit.after, removals
        after, removals = self._edits[key]
        pair = pair._replace(after=after) if removals else pair
        for start, end, kind, strategy, at, pseudonym in removals:
            value = pair.before[start:end]
            if (pseudonym, value) in self._swaps:
                continue  # The real value is being put back.
            self._swaps.add((value, pseudonym))
            kind = _type_name(kind, value, span)
            yield Redaction(value, kind, strategy, span, pair, (start, at), pseudonym)

    def _blocked(self, span: Span) -> Iterator[Redaction]:
        """The values that a hook's own error names as the reason for it."""
        error = span.end.error if span.end else None
        detail = span.contents.snapshot(error.detail) if error else None
        if error is None or detail is None or not raised_here(span):
            return
        attributes = detail.get("attributes")
        matches = attributes.get("matches") if isinstance(attributes, dict) else None
        named = {}
        for match in matches if isinstance(matches, list) else ():
            match = match.fields if isinstance(match, Instance) else match
            if isinstance(match, dict) and isinstance(match.get("value"), str):
                named[match["value"]] = str(match.get("type", ""))
        message = str(detail.get("message", ""))
        if not named and _REFUSAL.search(f"{span.name} {error.type} {message}"):
            named = {message[start:end]: kind for start, end, kind in self._scanner.scan(message)}
        if _PRIVACY_GUARD.search(f"{span.name} {error.type} {message}") and not matches:
            for quoted in (each[1] or each[2] for each in _QUOTED.finditer(message)):
                if not self._scanner.scan(quoted) and _is_part_of_a_message(span, quoted):
                    named[quoted] = ""
        for value, kind in named.items():
            if value.strip():
                known = self._scanner.scan(value)
                whole = known and known[0][:2] == (0, len(value))
                kind = _type_name(known[0].type if whole else kind, value, span)
                source = _source(span, value)
                yield Redaction(value, kind, "block", span, source, (source.before.find(value), 0))

    def _turned_away(self, span: Span) -> Iterator[Redaction]:
        """The values in a message that a guard of personal data kept from the model."""
        if not (span.input and _PRIVACY_GUARD.search(_refusal(span))):
            return
        for message in span.input.messages[-1:]:
            source = Pair(field_name("", message), message.text, "", False)
            for start, end, kind in self._scanner.scan(source.before):
                yield Redaction(source.before[start:end], kind, "block", span, source, (start, 0))


def _is_cleared(pair: Pair, span: Span | None) -> bool:
    """Whether a whole message gave way for its age, size or subject, and not for a value in it."""
    if span and (_REDACTOR.search(span.name) or _PRIVACY_GUARD.search(span.name)):
        return False
    return pair.field in MESSAGE_FIELDS and _SENTENCE.search(pair.before) is not None


def _refusal(span: Span) -> str:
    """What a hook said as it stopped the run before the model; empty where it did not."""
    if span.attempts or span.kind not in ("before_agent", "before_model", "wrap_model_call"):
        return ""
    if span.end and (error := span.end.error):  # Without the hook's name: a guard may just crash.
        detail = span.contents.snapshot(error.detail) if raised_here(span) else None
        return f"{error.type.rpartition('.')[2]} {detail.get('message', '')}" if detail else ""
    if span.jump_taken != "end" and not short_circuited(span):
        return ""
    said = History.of(span.output).last("ai")
    return f"{span.name} {said.text if said else ''}"


def raised_here(span: Span) -> bool:
    """Whether a span's error is its own, and not one that passed through it."""
    error = span.end.error if span.end else None
    inner = [each.end.error for each in span.attempts if each.end and each.end.error]
    inner += [each.end.error for each in span.children if each.end and each.end.error]
    return error is not None and all(each.type != error.type for each in inner)


def _type_name(kind: str, value: str, span: Span | None) -> str:
    """Types are stored in the clear, so one that repeats a part of its value is not used."""
    if not kind and span and (rule := re.search(r"\[(\w+)\]$", span.name)):
        kind = rule[1]
    words = set(re.findall("[a-z]{3,}", value.lower()))
    is_safe = re.fullmatch(r"\w{1,40}", kind) and not (words and words <= set(kind.split("_")))
    return kind if is_safe else "value"


def _source(span: Span, value: str) -> Pair:
    """The text in which a hook found the value that it blocked."""
    for snapshot in (*(attempt.response for attempt in span.attempts), span.input):
        for message in reversed(History.of(snapshot)):
            if value in message.text:
                return Pair(field_name("", message), message.text, "", False)
    return Pair("error", value, "", False)


def _is_part_of_a_message(span: Span, quoted: str) -> bool:
    """A guard that quotes "address" names a type. One that quotes "Ann Lee" names the value."""
    return not quoted.islower() and _source(span, quoted).before != quoted


def _hook_pairs(span: Span) -> Iterator[Pair]:
    end = span.end
    if span.is_node and not (end and (end.output or end.input_after)):
        return
    given = None if span.start.hidden else span.input
    result = None if span.end and span.end.hidden else span.output
    yield from snapshot_pairs(given, span.input_after)
    if span.is_node:
        yield from snapshot_pairs(given, result)
    for attempt in span.attempts:
        yield from snapshot_pairs(given, attempt.request)
    if span.is_wrap and end and end.changed and result is not None:
        yield from result_pairs(given, span.attempts, result)


def _pairs_across_hidden_hooks(run: Recording) -> Iterator[Pair]:
    """Compare each message with the versions of it that other spans show.

    A redactor is the likeliest hook to hide its payloads, and what it redacts must be masked in
    the spans around it all the same.
    """
    seen: dict[Digest, None] = {}

    def meet(snapshot: Snapshot | None, *, by_hook: bool) -> Iterator[Pair]:
        digests = History.of(snapshot).digests
        if by_hook and not seen.keys() >= set(digests):
            yield from message_pairs(run.contents, list(seen), digests)
        seen.update(dict.fromkeys(digests))

    yield from meet(run.state_before, by_hook=False)
    yield from meet(run.input, by_hook=False)
    for span in run.spans:
        if span.kind == "tool" and (request := span.input):
            for call in _tool_calls(run, list(seen)[-4:], request.get("id")):
                yield from value_pairs(field_name("args"), call, request.get("args"), False)
        yield from meet(span.input, by_hook=span.kind != "model" or span.caller is None)
        if not span.is_wrap:
            yield from meet(span.output, by_hook=not span.is_call)
    yield from meet(run.state_after, by_hook=True)


def _tool_calls(run: Recording, messages: list[Digest], call_id: object) -> Iterator[object]:
    for message in map(run.contents.value, messages):
        for call in getattr(message, "tool_calls", ()):
            if call.get("id") == call_id:
                yield call.get("args")
