"""`items=` and `redo=`: items that the user names by their ids."""

import difflib
import json
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress

from aliquot.launch.settings.schema import Config
from aliquot.models.setup import Setup
from aliquot.runner.errors import InputError
from aliquot.runner.types import Item


def ids_in(text: str, known: Collection[str], key: str) -> list[str]:
    """Refuses any that is not `known`. `key` is where the user gave them."""
    ids = [text] if text in known else split(text)
    if not ids:
        raise InputError(f"{key} names no item. Give ids, with commas between them.")
    for id in ids:
        if id not in known:
            nearest = difflib.get_close_matches(id, known, n=1)
            hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Its first is {next(iter(known))!r}."
            raise InputError(
                f"{key}: the run has no item {id!r}. {hint} "
                """Ids that hold a comma go in a JSON list, such as '["a, b", "c"]'."""
            )
    return ids


def split(text: str) -> list[str]:
    if text.startswith("[") and text.endswith("]"):
        with suppress(ValueError):
            return [str(id) for id in json.loads(text, parse_int=str, parse_float=str)]
        text = text[1:-1]
    return [id.strip() for id in text.split(",") if id.strip()]


def as_text(ids: Sequence[str]) -> str:
    """What `ids_in` reads back as these."""
    return json.dumps(list(ids), ensure_ascii=False, separators=(",", ":"))


def picked(items: Sequence[Item], config: Config) -> list[Item]:
    """In the benchmark's order."""
    assert config.items is not None
    ids = set(ids_in(config.items, {item.id: item for item in items}, "items"))
    for key, most in (("sample", config.sample), ("limit", config.limit)):
        if most and most < len(ids):
            raise InputError(f"items names {len(ids)} items, and {key}={most} would leave some out. Add {key}=null.")
    return [item for item in items if item.id in ids]


def redone_in(setup: Setup) -> dict[str, int]:
    """How often each of the run's items is to be given a new seed."""
    if not setup.config.redo:
        return {}
    if not setup.presets["model"].accepts:
        raise InputError(
            f"The answers of {setup.name} were made elsewhere, so no seed can change them. "
            "Replace their files, and run it again."
        )
    counts = Counter(ids_in(setup.config.redo, {item.id: item for item in setup.all_items}, "redo"))
    return {item.id: counts[item.id] for item in setup.dataset.items if item.id in counts}
