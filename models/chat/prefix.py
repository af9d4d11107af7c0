"""The part of a prompt that several requests share, and running their different endings after it.

The endings are no rows of a tensor, which would take a copy of the prefix's cache for each. Their tokens all follow the
prefix in one sequence. Each has the position that it would have alone, and a mask hides the other endings from it.
"""

import copy
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface, Cache, DynamicCache, DynamicLayer

# Text models that know a token's place only through the positions and the mask that they are given.
CAN_BATCH = frozenset({"llama", "qwen2", "qwen3", "qwen2_5_vl_text", "qwen3_vl_text", "glm4v_moe_text"})
STRETCHING_ROPES = frozenset({"dynamic", "longrope"})  # these depend on the furthest position in a pass
SPARE_TOKENS = 1024
ATTENTION = "sdpa_by_groups"

# Takes the next tokens of each ending that goes on, and gives a row of logits for each.
Step = Callable[[Mapping[Any, list[int]]], Any]


def prepare_for_batches(model: Any) -> bool:
    """False for a model whose endings must be run one by one, as those with windows or recurrent layers must."""
    config = model.config.get_text_config()
    if config.model_type not in CAN_BATCH or config.rope_parameters["rope_type"] in STRETCHING_ROPES:
        return False
    if any(type(layer) is not DynamicLayer for layer in DynamicCache(config=config).layers):
        return False
    AttentionInterface.register(ATTENTION, attend_by_groups)
    AttentionMaskInterface.register(ATTENTION, AttentionMaskInterface()["sdpa"])
    config._attn_implementation = ATTENTION
    return True


def attend_by_groups(module: Any, query: Any, key: Any, value: Any, mask: Any, **options: Any) -> tuple[Any, None]:
    """Under a mask, transformers copies the cache for each head that shares it. This stacks their queries."""
    if mask is None:
        return AttentionInterface()["sdpa"](module, query, key, value, mask, **options)  # type: ignore[no-any-return]
    _, heads, tokens, size = query.shape
    stacked = query.reshape(1, key.shape[1], -1, size)
    mask = mask.repeat(1, 1, heads // key.shape[1], 1)
    output = torch.nn.functional.scaled_dot_product_attention(stacked, key, value, mask, scale=options["scaling"])
    return output.reshape(1, heads, tokens, -1).transpose(1, 2), None


class RoomyLayer(DynamicLayer):  # type: ignore[misc]
    """One layer's cache, with room to spare. Its parent copies all that it holds for every new token."""

    def update(self, key_states: Any, value_states: Any, *_: Any, **__: Any) -> tuple[Any, Any]:
        if not self.is_initialized:
            self.lazy_initialization(key_states, value_states)
            self._rooms = [key_states[:, :, :0], value_states[:, :, :0]]
        start = self.get_seq_length()
        end = start + key_states.shape[2]
        if end > self._rooms[0].shape[2]:
            self._rooms = [enlarged(room[:, :, :start], end + SPARE_TOKENS) for room in self._rooms]
        for room, states in zip(self._rooms, (key_states, value_states), strict=True):
            room[:, :, start:end] = states
        self.keep(end)
        return self.keys, self.values

    def keep(self, tokens: int) -> None:
        self.keys, self.values = (room[:, :, :tokens] for room in self._rooms)


def enlarged(states: Any, tokens: int) -> Any:
    batch, heads, held, size = states.shape
    room = states.new_empty(batch, heads, tokens, size)
    room[:, :, :held] = states
    return room


class Prefix:
    """Everything before a request's last part, already run through the model."""

    def __init__(self, model: Any, inputs: Mapping[str, Any], can_batch: bool) -> None:
        self._model, self._can_batch = model, can_batch
        self.length: int = inputs["input_ids"].shape[1]
        # Qwen's models keep the last images' position offset, which a prompt without images would inherit.
        if hasattr(model.model, "rope_deltas"):
            model.model.rope_deltas = None
        cache = Cache(layer_class_to_replicate=RoomyLayer) if can_batch else None
        self._cache = model(**inputs, past_key_values=cache, use_cache=True, logits_to_keep=1).past_key_values
        offset = getattr(model.model, "rope_deltas", None)  # their images take fewer positions than tokens
        self._next_position = self.length + (0 if offset is None else int(offset))

    def branch(self) -> Step:
        """Starts new endings, in the place of any earlier ones."""
        if not self._can_batch:
            return OneEnding(self._model, copy.deepcopy(self._cache))
        for layer in self._cache.layers:
            layer.keep(self.length)
        return Endings(self._model, self._cache, self._next_position)


class OneEnding:
    def __init__(self, model: Any, cache: Any) -> None:
        self._model, self._cache = model, cache

    def __call__(self, fed: Mapping[Any, list[int]]) -> Any:
        [tokens] = fed.values()
        row = torch.tensor([tokens], device=self._model.device)
        return self._model(input_ids=row, past_key_values=self._cache, use_cache=True, logits_to_keep=1).logits[0]


class Endings:
    def __init__(self, model: Any, cache: Any, first_position: int) -> None:
        self._model, self._cache, self._first_position = model, cache, first_position
        self._prefix_length = cache.get_seq_length()
        self._numbers: dict[Hashable, int] = {}
        self._owners = torch.empty(0, dtype=torch.long)  # for each token after the prefix, its ending's number

    def __call__(self, fed: Mapping[Any, list[int]]) -> Any:
        numbers = torch.tensor([self._numbers.setdefault(ending, len(self._numbers)) for ending in fed])
        counts = torch.tensor([len(tokens) for tokens in fed.values()])
        owners = numbers.repeat_interleave(counts)
        earlier = len(self._owners)
        self._owners = torch.cat([self._owners, owners])
        sees = (owners[:, None] == self._owners).tril(earlier)  # itself, and its own ending's earlier tokens
        mask = torch.nn.functional.pad(sees, (self._prefix_length, 0), value=True)
        device = self._model.device
        return self._model(
            input_ids=torch.tensor([[token for tokens in fed.values() for token in tokens]], device=device),
            position_ids=(self._first_position + sees.sum(1) - 1)[None].to(device),
            attention_mask=mask[None, None].to(device) if len(self._numbers) > 1 else None,
            past_key_values=self._cache,
            use_cache=True,
            logits_to_keep=counts.cumsum(0) - 1,
        ).logits[0]
