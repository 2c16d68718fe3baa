"""What people add to runs, as it is stored. Only the door and the index read it."""

from collections.abc import Iterable

from tracer.store.models import Note, Run
from tracer.store.sealing import seal_text, unseal_text


def tags(run: Run) -> list[str]:
    return unseal_text(run.thread, run.tags).splitlines()


def set_tags(run: Run, names: Iterable[str]) -> None:
    run.tags = seal_text(run.thread, "\n".join(names))


def notes(runs: Iterable[Run]) -> dict[str, list[tuple[Note, str]]]:
    """Each run's notes from the oldest, with their text."""
    by_id = {run.id: run for run in runs}
    found: dict[str, list[tuple[Note, str]]] = {id_: [] for id_ in by_id}
    saved = [id_ for id_, run in by_id.items() if not run._state.adding]
    for note in Note.objects.filter(run__in=saved).order_by("id") if saved else ():
        found[note.run_id].append((note, unseal_text(by_id[note.run_id].thread, note.text)))
    return found
