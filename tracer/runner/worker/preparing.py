"""Reads from the database all that a job's process will need."""

from typing import Any

import msgspec

from tracer.recording.values import WITHHELD
from tracer.runner import launches
from tracer.runner.exposure import Exposure
from tracer.runner.models import Checkpoint, Job
from tracer.runner.orders import Options, Order
from tracer.runner.turns import turns_of
from tracer.runner.worker.performing import LiveJob
from tracer.runner.worker.replaying import ReplayJob
from tracer.runner.worker.reports import Save
from tracer.store import content, masking, raw, sealing, threads
from tracer.store.models import Status, Thread


def prepare(job: Job, order: Order) -> LiveJob | ReplayJob:
    thread, saved = job.thread, _saved(job.thread)
    if thread.origin and order.replay:
        return _replay(job, thread.origin, order, order.replay, saved)
    return LiveJob(job.run_id, thread.id, thread.agent, order, saved, _recovered(thread, saved))


def keep(thread: Thread, save: Save) -> None:
    data = sealing.seal(thread, msgspec.msgpack.encode(save))
    Checkpoint.objects.update_or_create(thread=thread, defaults={"data": data})


def _saved(thread: Thread) -> Save:
    row = Checkpoint.objects.filter(thread=thread).first()
    return msgspec.msgpack.decode(sealing.unseal(thread, row.data), type=Save) if row else Save()


def _recovered(thread: Thread, saved: Save) -> dict[str, Any] | None:
    runs = thread.own_runs.order_by("number")
    saved_at = runs.filter(id=saved.run).values_list("number", flat=True).first() or 0
    lost = runs.filter(status=Status.COMPLETED, number__gt=saved_at).last()
    state = raw.Reader([lost]).recordings[0].state_after if lost else None
    return {key: value for key, value in state.items() if value != WITHHELD} if state else None


def _replay(job: Job, origin: Thread, order: Order, options: Options, saved: Save) -> ReplayJob:
    reader = raw.Reader(threads.runs(origin))
    turns = turns_of(reader, options.from_run, order.last_run)
    firsts = [turn.runs[0] for turn in turns]
    own = launches.stacks(firsts)
    used = [own[run.id].entries if run.id in own else () for run in firsts]
    offered = [entry for entry in order.stack.entries if entry.offer] if order.stack else []
    exposure = None
    if options.mode == "live" and not options.confirmed:
        exposure = Exposure(reader.recordings, masking.current(origin))
    shelves = content.load({run.thread for run in reader.runs}).values()
    blobs = {digest: shelf.fetch(digest) for shelf in shelves for digest in shelf}
    reader.contents.fetch = blobs.get
    return ReplayJob(
        job.run_id,
        job.thread.id,
        origin.agent,
        turns,
        {run.number: order.stack or own.get(run.id) for run in firsts},
        {entry.name for entry in offered if not all(entry in entries for entries in used)},
        options,
        in_workers=not threads.get(origin.family).outside,
        exposure=exposure,
        decision=order.decision,
        saved=saved,
    )
