"""Markdown in which users' and models' text stays text."""

import re
from collections.abc import Callable, Sequence

# Where a forge would make a link, notify somebody or draw an emoji, which no backslash prevents.
LIVE = re.compile(
    r"""(?<=@)(?<![a-z0-9]@)(?=\w)  # a mention
    | (?<=@)(?=[\w\\-]+\.)          # an address
    | (?<=\#)(?=\d) | (?<=\!)(?=\d)  # an issue, or a merge request
    | (?<=:)(?=//|[\w+\\-]+:)       # a URL, or an emoji
    | (?<=www)(?=\.)""",
    re.IGNORECASE | re.VERBOSE,
)


def plain(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$!#])", r"\\\1", " ".join(text.split()))


def for_a_comment(text: str) -> str:
    """Also without control characters, and with a space of no width wherever GitHub or GitLab would act on it."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return LIVE.sub("&#8203;", plain(printable))


def table(rows: Sequence[Sequence[str]], escaped: Callable[[str], str] = plain) -> str:
    header, *body = (f"| {' | '.join(map(escaped, row))} |" for row in rows)
    return "\n".join([header, "|---" * len(rows[0]) + "|", *body])
