"""An HTTP server on loopback that lives exactly as long as its replica."""

import http.client
import socket
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from aliquot.models.workers.child import Child

LOOK_SECONDS = 0.25


class Server(Child):
    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str], log: Path, port: int, health: str = "/health"
    ) -> None:
        """`command` must make it listen on `port` of 127.0.0.1."""
        super().__init__(command, environment, log)
        self.url = f"http://127.0.0.1:{port}"
        self._port, self._health = port, health

    def is_healthy(self) -> bool:
        connection = http.client.HTTPConnection("127.0.0.1", self._port, timeout=30)
        with closing(connection), suppress(OSError, http.client.HTTPException):
            connection.request("GET", self._health)
            return connection.getresponse().status == 200 and self.process.poll() is None
        return False

    def wait_until_healthy(self, seconds: float) -> str | None:
        """If it does not come up, it is stopped, and the cause is returned with the end of its log."""
        with ExitStack() as unless_healthy:
            unless_healthy.callback(self.stop)
            if cause := self._why_not_healthy(seconds):
                return "\n".join([f"{cause}. From {self.log}:", *self.last_words()])
            unless_healthy.pop_all()
        return None

    def _why_not_healthy(self, seconds: float) -> str | None:
        deadline = time.monotonic() + seconds
        while not self.is_healthy():
            if self.process.poll() is not None:
                return "exited while starting"
            if time.monotonic() > deadline:
                return f"was not up in {seconds:g} s (serving.startup_timeout)"
            time.sleep(LOOK_SECONDS)
        return None


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def free_ports(count: int, but: int) -> list[int]:
    """Different from each other, and from `but`."""
    ports: set[int] = set()
    while len(ports) < count:
        ports |= {free_port()} - {but}
    return sorted(ports)
