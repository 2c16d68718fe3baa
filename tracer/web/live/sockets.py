"""A socket that carries ids and never content, so that nothing on it needs masking."""

import asyncio
from typing import Any

from channels.generic.websocket import AsyncJsonWebsocketConsumer

from tracer.web.access.identity import actor_in
from tracer.web.live import audience
from tracer.web.live.wakeups import group

RECHECK_SECONDS = 30
ACCESS_WITHDRAWN = 4403
TRY_AGAIN = 4503


class Watcher(AsyncJsonWebsocketConsumer):  # type: ignore[misc]
    async def __call__(self, *args: Any) -> None:
        clock = asyncio.create_task(self._tick())
        try:
            await super().__call__(*args)
        finally:
            clock.cancel()

    async def connect(self) -> None:
        self.groups = [group(self.scope["url_route"]["kwargs"]["topic"])]
        await self.accept()
        await self._catch_up()

    async def receive(self, *args: Any, **kwargs: Any) -> None:
        """Pages only listen."""

    async def wake(self, event: dict[str, str]) -> None:
        await self.send_json({"thread": event["thread"], "run": event["run"]})

    async def _catch_up(self) -> None:
        """Join the group, or renew the membership, then wake the page for whatever it missed."""
        await self.channel_layer.group_add(self.groups[0], self.channel_name)
        await audience.stays(RECHECK_SECONDS + 10)
        await self.send_json({"thread": None, "run": None})

    async def _tick(self) -> None:
        """Access can be withdrawn, and wake-ups are lost while the channel layer restarts."""
        try:
            await asyncio.sleep(RECHECK_SECONDS)
            while (await actor_in(self.scope)).can("read"):
                await self._catch_up()
                await asyncio.sleep(RECHECK_SECONDS)
        except Exception:
            # The page reconnects, and keeps trying until the database or the layer is back.
            await self.close(TRY_AGAIN)
        else:
            await self.close(ACCESS_WITHDRAWN)
