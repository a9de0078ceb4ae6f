"""A kernel for each visit, started ahead of it: imports take seconds that a visitor should not wait for."""

import asyncio
import os
from contextlib import suppress
from typing import Any, NamedTuple

from jupyter_server.services.kernels.kernelmanager import AsyncMappingKernelManager

from sigkit.launch import resources

_WARM_UP = "from sigkit.launch.server.warm import warm_up; warm_up()"
_SPARES = 3  # so that a visitor who moves straight on to the other pages finds one for each
_PAUSE = 8  # seconds that a page has the machine to itself before its kernel is replaced


class Spare(NamedTuple):
    """A kernel that is ready or on its way, and the event that ends its pause."""

    started: "asyncio.Task[str]"
    wanted: asyncio.Event


class WarmKernels(AsyncMappingKernelManager):
    """Keeps spare kernels, which have sigkit loaded and have seen no visitor's data."""

    def __init__(self, **traits: Any) -> None:
        super().__init__(**traits)
        self._spares: list[Spare] = []

    async def fill(self) -> None:
        """Start the first spares, and wait until they are ready."""
        self._refill(0)
        await asyncio.gather(*(spare.started for spare in self._spares))

    def _refill(self, pause: float) -> None:
        """Start the missing spares after `pause` seconds, or as soon as a visitor needs one."""
        while len(self._spares) < _SPARES:
            wanted = asyncio.Event()
            self._spares.append(Spare(asyncio.create_task(self._start_warm(wanted, pause)), wanted))

    async def _start_warm(self, wanted: asyncio.Event, pause: float) -> str:
        with suppress(TimeoutError):
            await asyncio.wait_for(wanted.wait(), pause)
        kernel_id = await super().start_kernel(kernel_name=resources.KERNEL, env=dict(os.environ))
        client: Any = self.get_kernel(kernel_id).client()
        client.start_channels()
        try:
            await client.wait_for_ready()
            await client.execute(_WARM_UP, silent=True, reply=True)
        finally:
            client.stop_channels()
        return kernel_id

    async def start_kernel(self, **request: Any) -> str:  # type: ignore[override]
        """Hand a spare to a page. Every page runs on the same kernel spec, so the request is not read."""
        spare = self._spares.pop(0)
        spare.wanted.set()
        self._refill(_PAUSE)
        kernel_id = await spare.started
        return kernel_id if kernel_id in self else await self.start_kernel()  # it may have died while it waited

    async def cull_kernel_if_idle(self, kernel_id: str) -> None:
        waiting = [task.result() for task, _ in self._spares if task.done() and not task.exception()]
        if kernel_id not in waiting:
            await super().cull_kernel_if_idle(kernel_id)

    async def close(self) -> None:
        """Stop every kernel now, whatever it is computing, and start no more."""
        for spare in self._spares:
            spare.started.cancel()
        await self.shutdown_all(now=True)
