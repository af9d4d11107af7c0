"""From a checkpoint's paths to what its requests carry: the digests of its content."""

import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from aliquot.models.generators.checkpoints.adapters import layers_of, scales_of
from aliquot.models.generators.checkpoints.base import check_fit
from aliquot.models.generators.checkpoints.contents import EXPERTS, Saved, components_of, contents
from aliquot.models.generators.checkpoints.entries import Entry
from aliquot.models.generators.checkpoints.fitting import other_components
from aliquot.models.generators.checkpoints.headers import NotWhole
from aliquot.models.local_files import HASHING_THREADS, Remember, Stamps, hashed, stamped
from aliquot.runner.calls import Checkpoint, TrainedWeights, WeightFiles
from aliquot.runner.errors import InputError
from aliquot.runner.keys import digest

FIRST = "transformer"
BaseFolder = Callable[[str], Path | None]  # of an expert; None where not even its config is to be had


class Part(NamedTuple):
    entry: Entry
    saved: Saved
    expert: str
    stamps: Stamps


class Pinned(NamedTuple):
    checkpoint: Checkpoint
    notes: list[str]


def parts_of(entries: Sequence[Entry], experts: Sequence[str]) -> list[Part]:
    parts = []
    for entry in entries:
        held = contents(Path(entry.path))
        if entry.expert and len(held) > 1:
            raise InputError(f"{entry.path} holds both experts. Leave out @{entry.expert}, or name one's folder.")
        for saved in held:
            if entry.strength is not None and not saved.is_lora:
                raise InputError(f"{saved.origin} is a whole transformer, and only a LoRA has a strength. Remove it.")
            parts.append(Part(entry, saved, expert_for(entry, saved, experts), stamped(saved.keyed_files)))
    for expert in experts:
        whole = [str(part.saved.origin) for part in parts if part.expert == expert and not part.saved.is_lora]
        if len(whole) > 1:
            raise InputError(
                f"{whole[0]} and {whole[1]} would both replace the {expert}. To compare them, leave out the brackets."
            )
    return parts


def expert_for(entry: Entry, saved: Saved, experts: Sequence[str]) -> str:
    expert = entry.expert or saved.expert
    if expert is None and len(experts) > 1:
        raise InputError(
            f"This model has two experts, and nothing says which {entry.path} is for. "
            f"Write {entry.path}@transformer for the high-noise one, or {entry.path}@transformer_2."
        )
    if expert and expert not in experts:
        raise InputError(f"{saved.origin} is for a second expert, and this model has one. Choose another preset.")
    return expert or FIRST


def stamp_of(parts: Sequence[Part]) -> str:
    return digest([[str(file), *stamp] for part in parts for file, stamp in part.stamps.items()])[:16]


def pin(entries: Sequence[Entry], stamp: str, experts: Sequence[str], base: BaseFolder, remember: Remember) -> Pinned:
    """The store is told the outcome, and is asked for it once the files are gone."""
    question = ["checkpoint", list(map(str, entries)), stamp, list(experts)]
    try:
        parts = parts_of(entries, experts)
    except NotWhole as lack:
        return recalled(question, str(lack), remember)
    for part in parts:
        if folder := base(part.expert):
            check_fit(part.saved, folder)
    notes = list(dict.fromkeys(notes_on(parts, experts)))
    checkpoint = tuple(weights_of(part, remember) for part in sorted(parts, key=lambda part: part.saved.is_lora))
    if stamp_of(parts) != stamp or any(stamped(list(part.stamps)) != part.stamps for part in parts):
        raise NotWhole(f"{entries[0].path} changed while it was being read. Run again once the trainer has saved it.")
    record = [[each.model_dump(), str(each.source and each.source.origin)] for each in checkpoint]
    remember(question, lambda: json.dumps([record, notes]))
    return Pinned(checkpoint, notes)


def recalled(question: object, lack: str, remember: Remember) -> Pinned:
    def never_seen() -> str:
        raise NotWhole(f"model.checkpoint: {lack}, and this store has not seen it. Put it back, or give another store.")

    record, notes = json.loads(remember(question, never_seen))
    checkpoint = (TrainedWeights(**fields, source=WeightFiles(Path(origin), ())) for fields, origin in record)
    return Pinned(tuple(checkpoint), notes)


def weights_of(part: Part, remember: Remember) -> TrainedWeights:
    strength = 1.0 if part.entry.strength is None else part.entry.strength
    return TrainedWeights(
        digest=digest_of(part.saved, remember),
        expert=part.expert,
        strength=strength if part.saved.is_lora else None,
        source=WeightFiles(part.saved.origin, tuple(part.stamps.items())),
    )


def digest_of(saved: Saved, remember: Remember = lambda _, look_up: look_up()) -> str:
    try:
        with ThreadPoolExecutor(HASHING_THREADS) as threads:
            return digest(list(threads.map(lambda file: hashed(file, remember).digest, saved.keyed_files)))
    except OSError as error:
        raise NotWhole(f"{error.filename} cannot be read ({error.strerror})") from None


def notes_on(parts: Sequence[Part], experts: Sequence[str]) -> Iterator[str]:
    for entry, saved, _, _ in parts:
        place = entry.found().series or entry.path  # so that a training run's checkpoints share the note
        if saved.is_lora:
            layers = layers_of(saved)
            if not (scales_of(saved, layers) or any(layer.alpha for layer in layers)):
                yield (
                    f"The LoRA {place} does not state its alpha, which was taken to equal its rank. "
                    "If it was trained with another, give alpha/rank as its strength: PATH:STRENGTH."
                )
        elif others := sorted({*components_of(Path(entry.path)), *other_components(saved)} - EXPERTS.keys()):
            yield (
                f"Only the transformer of {place} was used. Its {', '.join(others)} were not read, and the base's took "
                "their place. If those were trained too, give a whole pipeline as model.weights=FOLDER."
            )
    for expert in experts:
        if all(part.expert != expert for part in parts):
            yield f"The checkpoint has nothing for {expert}, so that expert is the base's."
