"""A clip as a small animated GIF, for viewers that play no video."""

import io
import math
from itertools import pairwise

from PIL import Image

from aliquot.models.media.video import probe, upright_frames

LONGEST_SIDE = 320
MOST_FRAMES = 32
LEAST_MILLISECONDS = 20  # browsers play a shorter delay as a tenth of a second


def as_gif(video: bytes) -> bytes:
    """It lasts as long as the clip."""
    found = probe(video)
    stride = math.ceil(max(len(found.frames) / MOST_FRAMES, LEAST_MILLISECONDS * found.fps / 1000))
    shown = found.frames[::stride]
    images = {}
    for number, pixels in enumerate(upright_frames(video)):
        if number in shown:
            images[number] = Image.fromarray(pixels)
            images[number].thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    first, *rest = (images[number] for number in shown)
    # A GIF counts in hundredths of a second. Rounding each delay alike would change the speed.
    starts = [*range(0, len(found.frames), stride), len(found.frames)]
    ticks = [10 * round(100 * start / found.fps) for start in starts]
    delays = [max(later - tick, LEAST_MILLISECONDS) for tick, later in pairwise(ticks)]
    first.save(file := io.BytesIO(), "GIF", save_all=True, append_images=rest, duration=delays, loop=0)
    return file.getvalue()
