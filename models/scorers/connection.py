"""HTTP to an `aliquot serve`."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import urlsplit

import httpx

from aliquot.runner.errors import InputError, RunError

CONNECT_SECONDS = 30


class Connection:
    def __init__(self, url: str, token: str) -> None:
        if urlsplit(url).scheme not in ("http", "https"):
            raise InputError(f"{url!r} is no URL. Give the one that `aliquot serve` printed.")
        self.url = url
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {token}"},
            # A batch may wait behind those of other ranks, and the server times the judge's calls itself.
            timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
            # Batches are minutes apart, by when a connection may have been dropped.
            limits=httpx.Limits(max_keepalive_connections=0),
            trust_env=False,  # a proxy would get the token
        )

    def get(self, name: str) -> tuple[int, bytes]:
        return self._send("GET", name, timeout=CONNECT_SECONDS)

    def post(self, name: str, pieces: Iterable[bytes], size: int) -> tuple[int, bytes]:
        return self._send("POST", name, content=pieces, headers={"Content-Length": str(size)})

    def close(self) -> None:
        self._client.close()

    def _send(self, method: str, name: str, **options: Any) -> tuple[int, bytes]:
        if self._client.is_closed:
            raise InputError("This Scorer is closed. Connect again.")
        try:
            response = self._client.request(method, f"{self.url}/{name}", **options)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise RunError(f"No answer from {self.url} ({error!r}). Check that `aliquot serve` runs there.") from None
        return response.status_code, response.content
