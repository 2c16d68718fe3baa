"""People edit what they were shown, so a mask in it stands for its value."""

import re
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from tracer.analysis.privacy import walk
from tracer.analysis.privacy.secrets import Secret
from tracer.recording.values import rewrite
from tracer.runner import launches
from tracer.runner.orders import Entry, Stack
from tracer.store import masking
from tracer.store.models import Run, Thread

_MASK = re.compile(r"‹[^‹›]+ \d+›")


def masks_in(given: Stack) -> list[str]:
    return list(dict.fromkeys(_MASK.findall(_text(given))))


def value(given: Any, secrets: Iterable[Secret]) -> Any:
    values = {secret.mask: secret.value for secret in secrets}
    return rewrite(given, lambda text: _MASK.sub(lambda mask: values.get(mask[0], mask[0]), text))


def stack(given: Stack, thread: Thread, base: Stack | None = None) -> Stack:
    """A value goes back only into an argument that held it: another could end up in a name."""
    if "‹" not in _text(given):
        return given
    masks = masking.current(thread)
    runs = list(Run.objects.filter(thread__family=thread.family).order_by("-started"))
    runs.sort(key=lambda run: run.thread_id != thread.id)
    used = launches.stacks(runs)
    earlier = list(base.entries) if base else []
    earlier += [entry for run in runs if run.id in used for entry in used[run.id].entries]

    def argument(entry: Entry, name: str) -> Any:
        shown = entry.arguments[name]
        alike = (each.arguments for each in earlier if each.offer == entry.offer)
        held = [arguments[name] for arguments in alike if name in arguments]
        secrets = {hit.secret for text in walk.texts(held) for hit in masks.hits(text)}
        return next((each for each in held if masks.value(each) == shown), value(shown, secrets))

    entries = (
        replace(entry, arguments={name: argument(entry, name) for name in entry.arguments})
        for entry in given.entries
    )
    return replace(given, entries=tuple(entries))


def _text(given: Stack) -> str:
    return "\n".join(walk.texts([entry.arguments for entry in given.entries]))
