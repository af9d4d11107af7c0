"""A trainer's weights over a base preset: finding them, keying them, and swapping them into a loaded pipeline."""
