"""Sends a wake-up to the sockets that watch a thread, and to those that watch everything."""

from typing import Any

from asgiref.sync import async_to_sync
from channels.layers import get_channel_layer
from django.dispatch import receiver

from tracer.store.signals import Changed, runs_changed

EVERYTHING = "all"


def group(topic: str) -> str:
    return f"live.{topic}"


async def _send(changes: list[Changed]) -> None:
    layer = get_channel_layer()
    latest = {each.thread: each for each in changes} | {EVERYTHING: changes[-1]}
    for topic, (thread, run, _) in latest.items():
        await layer.group_send(group(topic), {"type": "wake", "thread": thread, "run": run})


@receiver(runs_changed)
def wake(changes: list[Changed], **_: Any) -> None:
    async_to_sync(_send)(changes)
