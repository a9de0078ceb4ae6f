"""A kernel for each visit, started ahead of it: imports take seconds that a visitor should not wait for."""

import asyncio
import os
from contextlib import suppress
from typing import Any

from jupyter_server.services.kernels.kernelmanager import AsyncMappingKernelManager

from sigkit.launch import resources

_WARM_UP = "from sigkit.launch.dashboards.warm import warm_up; warm_up()"
_PAUSE = 3  # seconds that a page has the machine to itself before the next spare starts


class WarmKernels(AsyncMappingKernelManager):
    """Keeps one spare kernel, which has sigkit loaded and has seen no visitor's data."""

    _spare: "asyncio.Task[str] | None" = None
    _wanted: asyncio.Event

    def prepare_spare(self, pause: float = 0) -> "asyncio.Task[str]":
        """Start the next spare after `pause` seconds, or as soon as a visitor needs it."""
        self._wanted = asyncio.Event()
        self._spare = asyncio.create_task(self._start_warm(self._wanted, pause))
        return self._spare

    async def _start_warm(self, wanted: asyncio.Event, pause: float) -> str:
        with suppress(TimeoutError):
            await asyncio.wait_for(wanted.wait(), pause)
        kernel_id = await super().start_kernel(kernel_name=resources.KERNEL, path="", env=dict(os.environ))
        client = self.get_kernel(kernel_id).client()
        client.start_channels()
        try:
            await client.wait_for_ready()
            await client.execute(_WARM_UP, silent=True, reply=True)
        finally:
            client.stop_channels()
        return kernel_id

    async def start_kernel(self, **request: Any) -> str:  # type: ignore[override]
        """Hand the spare to a page. Every page runs on the same kernel spec, so the request is not read."""
        spare = self._spare or self.prepare_spare()
        self._wanted.set()
        self.prepare_spare(_PAUSE)
        kernel_id = await spare
        if kernel_id not in self:  # it died while it waited
            return await self.start_kernel()
        return kernel_id

    async def cull_kernel_if_idle(self, kernel_id: str) -> None:
        spare = self._spare
        if spare and spare.done() and not spare.exception() and spare.result() == kernel_id:
            return
        await super().cull_kernel_if_idle(kernel_id)

    async def close(self) -> None:
        """Stop every kernel now, whatever it is computing, and start no more."""
        if self._spare:
            self._spare.cancel()
        await self.shutdown_all(now=True)
