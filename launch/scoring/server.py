"""`aliquot serve`: a Scorer over HTTP. The batches of all clients join the same queues."""

import asyncio
import hmac
import ipaddress
import logging
import math
import secrets
import signal
import socket
import tempfile
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, closing, contextmanager
from pathlib import Path
from typing import cast

from aiohttp import web
from aiohttp.http_exceptions import LineTooLong
from aiohttp.typedefs import Handler
from pydantic import BaseModel, ValidationError

from aliquot.launch.scoring.base import LOG, Wanted
from aliquot.launch.scoring.batch import Batch
from aliquot.launch.scoring.grading import Grading
from aliquot.launch.scoring.wire import (
    LONGEST_LINE,
    MB,
    ROOT,
    TOKEN_VARIABLE,
    About,
    Header,
    Results,
    token_from,
    too_large,
)
from aliquot.runner.errors import InputError, RunError, listed

MUTED = logging.Logger("aiohttp", logging.CRITICAL)  # it would quote a malformed header, and perhaps the token
BACKLOG = 1024  # connections, since all ranks come at once
PARTING_SECONDS = 1  # for the batches under way when it is stopped


def serve(
    settings: Sequence[str], config_dir: Path | None, plugins: Sequence[str | Path], host: str, port: int, max_mb: float
) -> None:
    """Until Ctrl-C or SIGTERM."""
    if not 0 < max_mb < math.inf:
        raise InputError(f"--max-mb is {max_mb:g}. Give a size above 0.")
    with bound(host, port) as listener, a_token() as (token, where), logging_to_stderr():
        grading = Grading(settings, config_dir, plugins)
        with closing(grading.keeper):
            asyncio.run(until_stopped(Service(grading, token, round(max_mb * MB)), listener, where))


def bound(host: str, port: int) -> socket.socket:
    """Before the models load, so that a port which is taken costs no time. Early clients wait in its backlog."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=BACKLOG)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port.") from None


@contextmanager
def a_token() -> Iterator[tuple[str, str]]:
    """The token, and where clients find it."""
    if token := token_from():
        yield token, TOKEN_VARIABLE
        return
    with tempfile.NamedTemporaryFile("w", prefix="aliquot-token-") as file:  # which has mode 600
        print(token := secrets.token_urlsafe(32), file=file, flush=True)
        yield token, file.name


@contextmanager
def logging_to_stderr() -> Iterator[None]:
    level, handler = LOG.level, logging.StreamHandler()
    LOG.setLevel(logging.INFO)
    LOG.addHandler(handler)
    try:
        yield
    finally:
        LOG.removeHandler(handler)
        LOG.setLevel(level)


async def until_stopped(service: "Service", listener: socket.socket, where: str) -> None:
    stopped = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    async with service.on(listener):
        host, port, *_ = listener.getsockname()
        if not ipaddress.ip_address(host).is_loopback:
            LOG.warning("Other machines can reach it. HTTP is not encrypted, so keep it to a network that you trust.")
        shown = f"[{host}]" if ":" in host else host
        print(f"Serving at http://{shown}:{port}\nThe token is in {where}", flush=True)
        await stopped.wait()


class Service:
    def __init__(self, grading: Grading, token: str, max_bytes: int) -> None:
        self._grading, self._max_bytes = grading, max_bytes
        self._authorization = f"Bearer {token}".encode()

    @asynccontextmanager
    async def on(self, listener: socket.socket) -> AsyncIterator[None]:
        app = web.Application(middlewares=[self._guard])
        app.add_routes([web.get(f"{ROOT}/about", self._about), web.post(ROOT + "/{wanted:reward|score}", self._grade)])
        runner = web.AppRunner(
            app,
            access_log=None,
            logger=MUTED,
            auto_decompress=False,  # a small body could grow past any limit
            handler_cancellation=True,  # a rank that has gone costs no more calls
            shutdown_timeout=PARTING_SECONDS,
        )
        await runner.setup()
        try:
            await web.SockSite(runner, listener, backlog=BACKLOG).start()
            yield
        finally:
            await runner.cleanup()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """It decides from the headers alone, before any of the body is asked for."""
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if not hmac.compare_digest(given, self._authorization):
            return refusal(401, "The token is wrong or absent. Use the one that `aliquot serve` named as it started.")
        if request.method == "POST" and request.content_length is None:
            return refusal(411, "The request has no Content-Length. Send one.")
        if (size := request.content_length or 0) > self._max_bytes:
            return refusal(413, too_large(size, self._max_bytes))
        try:
            return await handler(request)
        except InputError as error:
            return refusal(400, str(error))
        except RunError as error:
            LOG.warning("%s", error)
            return refusal(500, str(error))
        except web.HTTPException as error:
            return refusal(error.status, f"{error.reason}. The paths are {ROOT}/reward and {ROOT}/score, for POST.")
        except Exception as error:  # noqa: BLE001 (it is shown in full)
            LOG.exception("A batch failed.")
            return refusal(500, f"The server failed with {type(error).__name__}. Its output has the traceback.")

    async def _about(self, request: web.Request) -> web.Response:
        return as_json(About(max_bytes=self._max_bytes))

    async def _grade(self, request: web.Request) -> web.Response:
        batch, wanted = await batch_in(request), cast(Wanted, request.match_info["wanted"])
        return as_json(Results(clips=await asyncio.wrap_future(self._grading.submit(wanted, batch))))


async def batch_in(request: web.Request) -> Batch:
    try:
        line = await request.content.readline(max_line_length=LONGEST_LINE)
        header = Header.model_validate_json(line)
    except LineTooLong:
        raise InputError(
            f"The first line is longer than {LONGEST_LINE // MB} MB. Send fewer clips at a time."
        ) from None
    except ValidationError as error:
        problems = [f"{'.'.join(map(str, each['loc'])) or 'the line'}: {each['msg']}" for each in error.errors()]
        raise InputError(
            f"The body must begin with a line of JSON that describes the batch:{listed(problems)}"
        ) from None
    if (sent := (request.content_length or 0) - len(line)) != header.size:
        raise InputError(f"The first line describes {header.size} bytes of clips, and {sent} follow it.")
    videos = [video.of(await request.content.readexactly(video.size)) for video in header.videos]
    return Batch.of(videos, header.prompts, header.fps, header.columns)


def as_json(reply: BaseModel) -> web.Response:
    return web.json_response(text=reply.model_dump_json())


def refusal(status: int, error: str) -> web.Response:
    return web.json_response({"error": error}, status=status)
