"""A socket that carries ids and never content, so that nothing on it needs masking."""

import time
from typing import Any

from channels.generic.websocket import AsyncJsonWebsocketConsumer

from tracer.web.access.guards import socket_actor
from tracer.web.live.wakeups import group

RECHECK_SECONDS = 30
ACCESS_WITHDRAWN = 4403


class Watcher(AsyncJsonWebsocketConsumer):  # type: ignore[misc]
    async def connect(self) -> None:
        self.groups = [group(self.scope["url_route"]["kwargs"]["topic"])]
        await self._join()
        await self.accept()
        # Something may have changed between the page's load, or a lost connection, and now.
        await self.send_json({"thread": None, "run": None})

    async def receive(self, *args: Any, **kwargs: Any) -> None:
        """Pages only listen."""

    async def wake(self, event: dict[str, str]) -> None:
        if time.monotonic() - self.checked > RECHECK_SECONDS:
            if not (await socket_actor(self.scope)).can("read"):
                await self.close(ACCESS_WITHDRAWN)
                return
            await self._join()
        await self.send_json({"thread": event["thread"], "run": event["run"]})

    async def _join(self) -> None:
        """Join the group, or renew the membership, which the layer lets lapse after a day."""
        self.checked = time.monotonic()
        await self.channel_layer.group_add(self.groups[0], self.channel_name)
