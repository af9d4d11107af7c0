"""A clip that is still an array. Judges and metrics take its frames as they are, with no coding in between."""

import io
import secrets
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Self

import av
import numpy as np
from pydantic import PrivateAttr

from aliquot.models.media.video import Pixels, Probe, rate_of, upright, upright_frames
from aliquot.runner.calls import Media
from aliquot.runner.errors import BadMedia


class Unencoded(Media):
    """No call about it is ever stored, so its digest need only be its own. Hashing it would take a while."""

    _frames: Pixels | None = PrivateAttr()
    _rate: Fraction = PrivateAttr()

    @classmethod
    def around(cls, frames: Pixels, fps: float) -> Self:
        # Official scorers go by the suffix, and their decoders by the content.
        clip = cls(digest=secrets.token_hex(32), suffix=".mp4", size=frames.nbytes)
        clip._frames, clip._rate = frames, rate_of(fps)
        return clip

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Media) and other.digest == self.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    @property
    def frames(self) -> Pixels:
        if self._frames is None:
            raise BadMedia("its batch has ended")
        return self._frames

    @property
    def fps(self) -> float:
        return float(self._rate)

    def release(self) -> None:
        """Judges remember their last request, which must not keep the caller's whole batch in memory."""
        self._frames = None

    def probe(self) -> Probe:
        """As of the file that `encode` would make."""
        numbers, (frames, seconds) = range(len(self.frames)), self._rate.as_integer_ratio()
        times = [number * seconds / frames for number in numbers]
        return Probe(times, list(numbers), round(numbers[-1] / times[-1] if times[-1] else self.fps, 3), None)

    def read(self) -> bytes:
        """An uncompressed file, for a scorer that must have one."""
        frames, layout = self.frames, "rgb24"
        _, height, width, _ = frames.shape
        if width % 2:  # FFmpeg pads rows of an odd number of bytes, and then misreads them
            frames, layout = np.insert(frames, 0, 255, axis=3), "argb"
        file = io.BytesIO()
        with av.open(file, "w", format="mov") as container:
            stream = container.add_stream("rawvideo", rate=self._rate)
            assert isinstance(stream, av.VideoStream)
            stream.height, stream.width, stream.pix_fmt = height, width, layout
            for number, pixels in enumerate(frames):
                packet = av.Packet(pixels.tobytes())
                packet.stream, packet.time_base, packet.is_keyframe = stream, 1 / self._rate, True
                packet.pts, packet.dts, packet.duration = number, number, 1
                container.mux(packet)
        return file.getvalue()


def every_frame(video: Media, convert: Callable[[av.VideoFrame, av.VideoStream], Pixels] = upright) -> Iterator[Pixels]:
    """`convert` is for the frames of a file."""
    return iter(video.frames) if isinstance(video, Unencoded) else upright_frames(video.read(), convert)
