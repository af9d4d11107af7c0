"""The HTTP calls of a video server, and what their failures mean."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import urlsplit

import httpx

from aliquot.models.generators.served.identity import Identity
from aliquot.runner.errors import RunError, Transient, first_line

SILENCE_SECONDS = 60
FIRST_SILENCE_SECONDS = 10  # before a run, for which a stored answer may do
LONGEST_MESSAGE = 300
UNAVAILABLE = (502, 503, 504)


class Unreachable(Transient):
    """No whole answer came, from the server or through what stands before it."""


class Client:
    def __init__(self, url: str, key: str | None, silence: float | None = None) -> None:
        self.url, self._key = url.removesuffix("/v1"), key
        self._http = httpx.AsyncClient(
            headers={"Authorization": f"Bearer {key}"} if key else None,
            timeout=silence or SILENCE_SECONDS,
            limits=httpx.Limits(max_keepalive_connections=0),  # a job must not be sent down a stale connection
            trust_env=urlsplit(url).hostname not in ("127.0.0.1", "localhost", "::1"),  # a proxy cannot reach those
        )

    async def send(self, method: str, path: str, **content: Any) -> httpx.Response:
        try:
            response = await self._http.request(method, self.url + path, **content)
        except httpx.RequestError as error:
            raise Unreachable(f"the server did not answer ({self.quoted(first_line(error))})") from None
        # vLLM-Omni gives a failed job the status of its error, whichever that is.
        if fields_of(response).get("status") == "failed":
            return response
        if response.status_code in (401, 403):
            raise RunError(
                f"The server at {self.url} wants a valid key (HTTP {response.status_code}). "
                "Export it, and name its variable in model.serving.api_key_env."
            )
        if response.status_code in UNAVAILABLE:
            raise Unreachable(f"the server is unavailable ({self.complaint(response)})")
        return response

    async def identify(self) -> Identity:
        """SGLang alone has /server_info with a model in it. vLLM-Omni's /version is that of the vLLM beneath it."""
        try:
            info = await self._facts("/server_info")
            card = (await self._facts("/v1/models"))["data"][0]
            if "model_path" in info:
                variant = " ".join(str(card.get(name)) for name in ("pipeline_name", "dit_precision", "vae_precision"))
                return Identity("sglang", str(info["version"]), str(info["model_path"]), variant)
            version = (await self._facts("/version"))["version"]
            return Identity("vllm-omni", f"on vLLM {version}", str(card.get("root") or card["id"]))
        except (LookupError, TypeError, AttributeError):
            raise RunError(
                f"The server at {self.url} does not say which engine, version and model it runs, so its clips could "
                "be taken for another's. Give the address of SGLang or vLLM-Omni itself, or have the proxy before it "
                "pass on /v1/models, and /server_info or /version."
            ) from None

    async def is_healthy(self) -> bool:
        try:
            return (await self.send("GET", "/health")).status_code < 500
        except Unreachable:
            return False

    def complaint(self, response: httpx.Response) -> str:
        fields = fields_of(response)
        error = fields.get("error") or fields.get("detail") or response.text
        said = error.get("message", error) if isinstance(error, dict) else error
        text = self.quoted(said if isinstance(said, str) else json.dumps(said))
        return text if response.is_success else f"HTTP {response.status_code}: {text}"

    def quoted(self, text: str) -> str:
        hidden = text.replace(self._key, "[key]") if self._key else text
        return " ".join(hidden.split())[:LONGEST_MESSAGE]

    async def close(self) -> None:
        await self._http.aclose()

    async def _facts(self, path: str) -> dict[str, Any]:
        response = await self.send("GET", path)
        if response.status_code == 429 or response.is_server_error:
            raise Unreachable(f"the server is unavailable ({self.complaint(response)})")
        return fields_of(response) if response.is_success else {}


def fields_of(response: httpx.Response) -> dict[str, Any]:
    if "json" not in response.headers.get("content-type", ""):
        return {}
    try:
        fields = response.json()
    except ValueError:
        return {}
    return fields if isinstance(fields, dict) else {}


def identify_now(url: str, key: str | None) -> Identity:
    """In a thread of its own, since the caller's may or may not be running an event loop."""

    async def ask() -> Identity:
        client = Client(url, key, FIRST_SILENCE_SECONDS)
        try:
            return await client.identify()
        finally:
            await client.close()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, ask()).result()
