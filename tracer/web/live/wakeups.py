"""Sends a wake-up to the sockets that watch a thread, and to those that watch everything."""

from typing import Any

from asgiref.sync import async_to_sync
from channels.layers import get_channel_layer
from django.dispatch import receiver

from tracer.store.signals import run_changed

EVERYTHING = "all"


def group(topic: str) -> str:
    return f"live.{topic}"


async def _send(thread_id: str, run_id: str) -> None:
    layer = get_channel_layer()
    for topic in (thread_id, EVERYTHING):
        await layer.group_send(group(topic), {"type": "wake", "thread": thread_id, "run": run_id})


@receiver(run_changed)
def wake(thread_id: str, run_id: str, **_: Any) -> None:
    async_to_sync(_send)(thread_id, run_id)
