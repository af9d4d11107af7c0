"""The thread on which a Scorer's models stay loaded. It has a loop of its own, so callers may have one or none."""

import asyncio
import concurrent.futures.thread
import os
import threading
from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack

from aliquot.runner.engine.resident import Resident, Visit
from aliquot.runner.engine.runtime import Runtime
from aliquot.runner.errors import InputError
from aliquot.runner.types import Model, T

OPEN: set["Keeper"] = set()


class Keeper:
    def __init__(self, new_engine: Callable[[], Resident], models: Sequence[Model], resources: ExitStack) -> None:
        """`resources` are closed once the models are unloaded."""
        self._new_engine, self._models, self._resources = new_engine, models, resources
        self._stay: tuple[Resident, asyncio.Task[None]] | None = None
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._is_closed = False
        self._closing = asyncio.Event()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._live, name="aliquot-scorer", daemon=True)
        OPEN.add(self)
        self._thread.start()

    def submit(self, work: Callable[[Runtime], Awaitable[T]]) -> "concurrent.futures.Future[T]":
        """`work` gets a runtime of its own on the loaded models. The future is cancelled if this is closed first."""
        if os.getpid() != self._process:
            raise InputError("This Scorer was made in another process. For several processes, use `aliquot serve`.")
        with self._lock:
            if self._is_closed:
                raise InputError("This Scorer is closed. Make a new one.")
            return asyncio.run_coroutine_threadsafe(self._visit(work), self._loop)

    def dismiss(self) -> None:
        """Begins to close."""
        if os.getpid() != self._process:
            return
        with self._lock:
            if not self._is_closed:
                self._is_closed = True
                self._loop.call_soon_threadsafe(self._closing.set)

    def close(self) -> None:
        self.dismiss()
        self._thread.join()

    def _live(self) -> None:
        try:
            with self._resources, asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._until_closed())
        finally:
            OPEN.discard(self)

    async def _until_closed(self) -> None:
        await self._closing.wait()
        if self._stay:
            _, staying = self._stay
            staying.cancel()
            await asyncio.gather(staying, return_exceptions=True)

    async def _keep_loaded(self, engine: Resident) -> None:
        async with Runtime(engine).open():
            await engine.load(self._models)
            await asyncio.Future()

    async def _visit(self, work: Callable[[Runtime], Awaitable[T]]) -> T:
        """A fault that unloads the models fails the batches under way, and the next one loads them again."""
        if self._stay is None or self._stay[1].done():
            engine = self._new_engine()
            self._stay = engine, asyncio.create_task(self._keep_loaded(engine))
        engine, staying = self._stay

        async def once_loaded() -> T:
            await engine.loaded.wait()
            return await work(Runtime(Visit(engine)))

        working = asyncio.create_task(once_loaded())
        try:
            await asyncio.wait([working, staying], return_when=asyncio.FIRST_COMPLETED)
            if not working.done():
                staying.result()  # which raises, since it never returns
            return working.result()
        finally:
            working.cancel()


def close_all() -> None:
    for keeper in list(OPEN):
        keeper.close()


# Not atexit, by when concurrent.futures has shut down the threads in which replicas close.
threading._register_atexit(close_all)  # type: ignore[attr-defined]
