"""A clip as a job on a server: submitted once, followed through outages, downloaded, checked and deleted."""

import asyncio
import io
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from aliquot.models.generators.clips import checked_clip
from aliquot.models.generators.served.client import Client, Unreachable, fields_of
from aliquot.runner.calls import Clip, Generate
from aliquot.runner.errors import BadMedia, Gap, RateLimited, RunError, Transient
from aliquot.runner.keys import Keys

T = TypeVar("T")
SHORTEST_PAUSE, LONGEST_PAUSE = 0.05, 2.0
PAUSE_SHARE = 0.02  # of the time waited so far, so that a quick job is not kept waiting
DOWNLOADS = 3  # of a damaged file, before the damage is taken to be the server's
CLOSING_SECONDS = 5


class Forgotten(Transient):
    """The server no longer has the job or its file."""


class Tickets:
    """The ids of the jobs that have yet to be fetched. In a folder, they outlast a driver that is killed."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self.held: dict[str, str] = {}

    def find(self, key: str) -> str | None:
        if self._folder and key not in self.held:
            with suppress(OSError, ValueError):
                if job := (self._folder / key).read_text():
                    self.held[key] = job
        return self.held.get(key)

    def keep(self, key: str, job: str) -> None:
        self.held[key] = job
        if self._folder:
            with suppress(OSError):  # at worst, a job is run again
                self._folder.mkdir(parents=True, exist_ok=True)
                (self._folder / key).write_text(job)

    def drop(self, key: str) -> None:
        self.held.pop(key, None)
        if self._folder:
            with suppress(OSError):
                (self._folder / key).unlink()


class Jobs:
    def __init__(
        self,
        client: Client,
        form: Callable[[Generate], dict[str, str]],
        tickets: Tickets,
        patience: float,
        vouch: Callable[[], Awaitable[None]] = lambda: asyncio.sleep(0),
        may_return: Callable[[], bool] = lambda: True,
    ) -> None:
        """`vouch` raises unless the server is still the one in the keys.

        A server that does not answer is waited for while it `may_return`, for up to `patience` seconds.
        """
        self._client, self._form, self._vouch = client, form, vouch
        self._tickets, self._patience, self._may_return = tickets, patience, may_return
        self._keys = Keys("")
        self._deletions: set[asyncio.Task[None]] = set()

    async def clip(self, request: Generate) -> tuple[Clip, dict[str, Any]]:
        """With the finished job's record. A request that is tried again goes on with the job that it has."""
        key = self._keys.of(request)
        if job := self._tickets.find(key):
            with suppress(Forgotten):
                return await self._finish(key, job, request)
        await self._patiently(self._vouch)
        job = await self._submit(request)
        self._tickets.keep(key, job)
        return await self._finish(key, job, request)

    async def close(self) -> None:
        """Cancels unfinished jobs. A finished one keeps its ticket, for the next run."""

        async def cancel(key: str, job: str) -> None:
            with suppress(Gap, RunError):
                if fields_of(await self._client.send("GET", path_of(job))).get("status") != "completed":
                    await self._client.send("DELETE", path_of(job))
                    self._tickets.drop(key)

        with suppress(TimeoutError):
            async with asyncio.timeout(CLOSING_SECONDS):
                await asyncio.gather(*self._deletions, *(cancel(*each) for each in self._tickets.held.items()))
        await self._client.close()

    async def _submit(self, request: Generate) -> str:
        # As parts without a file name, so that the form is multipart even without an image.
        parts: dict[str, Any] = {name: (None, value.encode()) for name, value in self._form(request).items()}
        if request.first_frame:
            parts["input_reference"] = ("first.png", await asyncio.to_thread(first_frame_of, request), "image/png")
        response = await self._client.send("POST", "/v1/videos", files=parts)
        if response.is_success and isinstance(job := fields_of(response).get("id"), str):
            return job
        reason = f"the server did not take the job ({self._client.complaint(response)})"
        if response.status_code == 429:
            raise RateLimited(reason)
        if response.is_server_error:
            raise Transient(reason)
        if response.status_code in (400, 413, 422):
            raise Gap(reason)
        raise RunError(f"At {self._client.url}, {reason}. Check that it serves /v1/videos.")

    async def _finish(self, key: str, job: str, request: Generate) -> tuple[Clip, dict[str, Any]]:
        try:
            record = await self._completed(job)
            # Jobs die with their server, so one that still has the file after this is the one that made it.
            await self._patiently(self._vouch)
            clip = await self._download(job, request)
        except Unreachable:
            raise  # the job may be doing well
        except Gap:
            self._discard(key, job)
            raise
        self._discard(key, job)
        return clip, record

    async def _completed(self, job: str) -> dict[str, Any]:
        began = time.monotonic()
        while True:
            response = await self._patiently(lambda: self._get(path_of(job)))
            record = fields_of(response)
            if record.get("status") == "completed":
                return record
            if record.get("status") not in ("queued", "in_progress"):
                reason = f"the job failed on the server ({self._client.complaint(response)})"
                raise Gap(reason) if await self._client.is_healthy() else Transient(reason)
            await pause(began)

    async def _download(self, job: str, request: Generate) -> Clip:
        for _ in range(DOWNLOADS):
            response = await self._patiently(lambda: self._get(f"{path_of(job)}/content"))
            if not response.is_success:  # its words may hold a signed address
                raise RunError(
                    f"The server at {self._client.url} would not hand over a finished clip (HTTP "
                    f"{response.status_code}). If it uploads clips to cloud storage, start it without that."
                )
            try:
                return await asyncio.to_thread(checked_clip, response.content, request.generation, "the server")
            except BadMedia as error:
                damage = str(error)
        raise Gap(f"the server gave no sound video: {damage}")

    async def _get(self, path: str) -> Any:
        response = await self._client.send("GET", path)
        if fields_of(response).get("status") == "failed":
            return response
        if response.status_code == 404:
            raise Forgotten("the server lost the job, perhaps in a restart")
        if response.status_code == 429 or response.is_server_error:
            raise Unreachable(f"the server is unavailable ({self._client.complaint(response)})")
        return response

    async def _patiently(self, look: Callable[[], Awaitable[T]]) -> T:
        """Only for calls that start no work."""
        began = time.monotonic()
        while True:
            try:
                return await look()
            except Unreachable:
                if time.monotonic() - began >= self._patience or not self._may_return():
                    raise
            await pause(began)

    def _discard(self, key: str, job: str) -> None:
        """In the background, so that a server that hangs now cannot cost the clip."""

        async def delete() -> None:
            with suppress(Gap, RunError):
                await self._patiently(lambda: self._client.send("DELETE", path_of(job)))

        self._tickets.drop(key)
        self._deletions.add(deletion := asyncio.create_task(delete()))
        deletion.add_done_callback(self._deletions.discard)


def path_of(job: str) -> str:
    return f"/v1/videos/{quote(job, safe='')}"


async def pause(began: float) -> None:
    await asyncio.sleep(min(max(SHORTEST_PAUSE, PAUSE_SHARE * (time.monotonic() - began)), LONGEST_PAUSE))


def first_frame_of(request: Generate) -> bytes:
    """At the clip's size, since vLLM-Omni would stretch it and SGLang would change the clip's size to suit it."""
    from aliquot.models.media.images import first_frame

    assert request.first_frame
    file = io.BytesIO()
    first_frame(request.first_frame, request.generation, request.stretched).save(file, "PNG")
    return file.getvalue()
