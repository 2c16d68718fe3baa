"""Chooses what a run can be found by: the facets that filters name, and its masked words."""

from collections.abc import Iterable, Iterator
from itertools import chain, product
from typing import Any

from tracer.analysis.privacy import walk
from tracer.recording.runs import Recording
from tracer.recording.values import Digest, Message
from tracer.store import terms
from tracer.store.models import Entry, Run
from tracer.store.reports import Report
from tracer.store.terms import facet

_NOT_PROSE = frozenset(
    {"model", "tools", "settings", "response_format", "id", "arguments", "traceback", "bases"}
)
"""Fields that say the same in every run of an agent, or that nobody reads."""


def entry(run: Run, shown: Recording, report: Report, tags: list[str], notes: list[str]) -> Entry:
    """`shown` is the masked recording; the tags and notes are people's, and masked too."""
    tags = [*report.tags, *tags]
    facets = {*_facets(shown, report), *(facet("tag", tag) for tag in tags)}
    names = {run.agent, run.stack_name, report.summary.outcome}
    names.update(span.name for span in shown.spans)
    words = terms.words(" ".join([*names, *tags, *notes])) | _new_words(shown)
    return Entry(run_id=run.serial, terms=terms.hashes(chain(facets, words)))


def _facets(shown: Recording, report: Report) -> Iterator[str]:
    summary = report.summary
    yield from (facet("hook", each.name, "", "") for each in shown.agent.stack)
    for use in summary.hooks:
        counts = {"": use.calls, "changed": use.changed, "error": use.errors, "jump": use.jumps}
        effects = [effect for effect, count in counts.items() if count]
        yield from _hook_facets([use.middleware], use.hook, effects)
    hooks = {span.id: span.kind for span in shown.spans} if report.findings else {}
    for finding in report.findings:
        for code, name in product((finding.code, "any"), ("", *finding.middleware)):
            yield facet("finding", code, name)
        for hook in {"", *(hooks.get(span, "") for span in finding.spans)}:
            yield from _hook_facets(finding.middleware, hook, ["finding"])
    for jump in summary.jumps:
        kinds = ("any", "taken" if jump.taken else "ignored", jump.requested)
        yield from (facet("jump", kind) for kind in kinds)
    for model in {*summary.requested_models, *(use.model for use in summary.models)}:
        yield facet("model", model)
    for tool in {span.name for span in shown.spans if span.kind == "tool"}:
        yield facet("tool", tool)
    metadata = shown.setting.get("metadata") if shown.setting else None
    for key, value in metadata.items() if isinstance(metadata, dict) else ():
        yield facet("metadata", str(key))
        yield facet("metadata", str(key), str(value))


def _hook_facets(middleware: Iterable[str], hook: str, effects: list[str]) -> Iterator[str]:
    """A filter may leave out the middleware or the hook."""
    for parts in product(("", *middleware), ("", hook), effects):
        yield facet("hook", *parts)


def _new_words(run: Recording) -> set[str]:
    """A message or a piece of state is found in the run that brought it, not in all after."""
    before, old = run.state_before, set()
    if before and (history := _pieces(run, [before.digest])):
        # The agent's own prompt was indexed with the thread's first run.
        requests = (span.input for span in run.roots if span.kind in ("wrap_model_call", "model"))
        old = history | {each.digests["system"] for each in requests if each and "system" in each}
    new = [run.contents.value(each) for each in _pieces(run, walk.run_snapshots(run)) - old]
    said = [_prose(value) for value in new if isinstance(value, Message)]
    state = _words([value for value in new if not isinstance(value, Message)])
    if before:
        state -= _words([before[key] for key in before if key != "messages"])
    return _words(said) | state


def _words(values: list[Any]) -> set[str]:
    return terms.words(" ".join(dict.fromkeys(walk.texts(values))))


def _pieces(run: Recording, snapshots: Iterable[Digest | None]) -> set[Digest]:
    return walk.all_pieces(run.contents, snapshots, without=_NOT_PROSE)


def _prose(message: Message) -> list[Any]:
    return [message.content, message.name, [call.get("args") for call in message.tool_calls]]
