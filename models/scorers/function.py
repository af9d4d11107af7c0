"""A user's function or class as a scorer: `metrics=FILE.py:NAME`."""

import asyncio
import gc
import inspect
import math
import statistics
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

from pydantic import PrivateAttr

from aliquot.models.preset import Serving
from aliquot.models.scorers.presets import ScorerPreset
from aliquot.models.served import Pins
from aliquot.runner.calls import Measure, Measurement
from aliquot.runner.errors import BadMedia, Gap, InputError, UsersFault
from aliquot.runner.types import Replica, Resources, Scale
from aliquot.runner.user_code import UsersObject, find


class FunctionPreset(ScorerPreset):
    serving: Serving = Serving(concurrency=2, timeout=1800, retries=2)  # one clip is decoded while another is scored
    _code: UsersObject = PrivateAttr()

    @classmethod
    def named(cls, reference: str) -> Self:
        """It imports the scorer, and checks all that can be checked without calling it."""
        preset = cls(backend="function")
        preset._code = find(reference, "metrics")
        check_signature(preset._code)
        return preset

    @property
    def name(self) -> str:
        return self._code.name

    def loaded_part(self) -> dict[str, Any]:
        return super().loaded_part() | {"scorer": self._code.identity()}

    def pin(self, pins: Pins) -> Self:
        pins.checkpoint["scorer"] = self._code.identity()
        return self

    def scale(self) -> Scale | None:
        match declared := getattr(self._code.load(), "scale", None):
            case None:
                return None
            case (int() | float() as low, int() | float() as high) if int(low) == low < high == int(high):
                return int(low), int(high)
        raise InputError(f"The scale of {self._code.reference} is {declared!r}. Give two whole numbers, as (0, 1).")

    def load(self, resources: Resources) -> Replica:
        return FunctionScorer(self._code, resources)


class FunctionScorer:
    def __init__(self, code: UsersObject, resources: Resources) -> None:
        self.description = f"{code.reference} on {resources.device}"
        self._name = code.name
        self._thread = ThreadPoolExecutor(1)  # a scorer need not be safe for threads
        self._score = self._thread.submit(started, code, resources).result()

    async def reply(self, request: Measure) -> Measurement:
        frames = await asyncio.to_thread(frames_of, request)
        returned = await asyncio.wrap_future(self._thread.submit(self._score, frames, request.item))
        if not isinstance(returned, Mapping):
            return Measurement(value=number(returned, self._name))
        if not returned or not all(isinstance(name, str) and name.strip() for name in returned):
            raise UsersFault(f"{self._name} returned {returned!r:.200}. A dict should map names to numbers.")
        parts = {name: number(value, f"{self._name}, as '{name}',") for name, value in returned.items()}
        return Measurement(value=statistics.fmean(parts.values()), parts=parts)

    async def close(self) -> None:
        del self._score
        self._thread.shutdown(wait=False, cancel_futures=True)
        # With cluster=inline the process lives on, and the next model needs the memory.
        gc.collect()
        if torch := sys.modules.get("torch"):
            torch.cuda.empty_cache()


def started(code: UsersObject, resources: Resources) -> Any:
    scorer = code.load()
    if inspect.isclass(scorer):
        arguments = {"device": resources.device} if "device" in inspect.signature(scorer).parameters else {}
        return scorer(**arguments)
    return scorer


def check_signature(code: UsersObject) -> None:
    scorer = code.load()
    is_class = inspect.isclass(scorer)
    if is_class and not (can_take(scorer) or can_take(scorer, device="cpu")):
        raise InputError(f"{code.reference} is made without arguments, or with `device` alone. Give the rest defaults.")
    if is_class:
        called = next((vars(kind)["__call__"] for kind in scorer.__mro__ if "__call__" in vars(kind)), None)
        fits = called is not None and can_take(called, "self", "frames", "item")
    else:
        called, fits = scorer, can_take(scorer, "frames", "item")
    if not fits or inspect.iscoroutinefunction(called):
        wanted = "def __call__(self, frames, item)" if is_class else f"def {code.name}(frames, item)"
        raise InputError(f"{code.reference} cannot be called as a scorer. Write it as: {wanted}")


def can_take(function: Any, *arguments: Any, **named: Any) -> bool:
    try:
        inspect.signature(function).bind(*arguments, **named)
    except TypeError:
        return False
    except ValueError:  # compiled code may have no signature
        pass
    return True


def frames_of(request: Measure) -> Any:
    import numpy as np

    from aliquot.models.media.unencoded import every_frame

    frames = list(every_frame(request.video))
    if any(frame.shape != frames[0].shape for frame in frames):
        raise BadMedia("the video changes its size, so its frames make no array")
    return np.stack(frames)


def number(returned: Any, source: str) -> float:
    """From a float, or from NumPy's or torch's kind of one."""
    try:
        if isinstance(returned, str | bytes):
            raise TypeError
        value = float(returned)
    except (TypeError, ValueError, RuntimeError):
        raise UsersFault(
            f"{source} returned {returned!r:.200}. It should return a number, or a dict of them."
        ) from None
    if not math.isfinite(value):
        raise Gap(f"{source} returned {value}")
    return value
