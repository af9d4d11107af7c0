"""Endings that share a pass, against each whole sequence in a plain pass of its own."""

import copy
import random

import pytest
import torch
import transformers

from aliquot.models.chat import prefix as prefix_module
from aliquot.models.chat.prefix import CAN_BATCH, Prefix, prepare_for_batches

START, IMAGE, END = 97, 98, 99
TEXT = {
    "vocab_size": 100,
    "hidden_size": 64,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "initializer_range": 0.2,  # large, so that a wrong position shows in the logits
    **dict.fromkeys(["bos_token_id", "eos_token_id", "pad_token_id"], 0),
}
VISION = {
    "depth": 1,
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_heads": 1,
    "out_hidden_size": 64,
    "patch_size": 2,
}
ROPE = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [4, 2, 2]}
EXPERTS = {"n_routed_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}
MORE = {
    "glm4v_moe_text": {**EXPERTS, "rope_parameters": ROPE | {"partial_rotary_factor": 0.5, "mrope_section": [2, 1, 1]}}
}


def tiny(kind, **changes):
    torch.manual_seed(0)
    if not kind.endswith("_text"):
        config = transformers.AutoConfig.for_model(kind, **TEXT | changes)
        return transformers.AutoModelForCausalLM.from_config(config).eval()
    text = TEXT | {"rope_parameters": dict(ROPE)} | MORE.get(kind, {}) | changes
    config = transformers.AutoConfig.for_model(
        kind.removesuffix("_text"), text_config=text, vision_config=dict(VISION), image_token_id=IMAGE
    )
    return transformers.AutoModelForImageTextToText.from_config(config).eval()


def inputs_of(model, ending=()):
    """With a picture of 3 x 4 tokens, where the model sees."""
    tokens = torch.tensor([[5, 6, START, *[IMAGE] * 12, END, 7, *ending]])
    if not hasattr(model.config, "vision_config"):
        return {"input_ids": tokens}
    return {
        "input_ids": tokens,
        "mm_token_type_ids": (tokens == IMAGE).int(),
        "pixel_values": torch.randn(48, 24, generator=torch.Generator().manual_seed(0)),
        "image_grid_thw": torch.tensor([[1, 6, 8]]),
    }


@torch.no_grad()
def check_endings(model, plain, can_batch, counts):
    prefix, draw = Prefix(model, inputs_of(model), can_batch), random.Random(0)
    for count in counts:
        step, endings = prefix.branch(), {name: [] for name in range(count)}
        fed = {name: draw.choices(range(1, 90), k=draw.randint(1, 9)) for name in endings}
        for _ in range(3):
            for (name, tokens), logits in zip(fed.items(), step(fed), strict=True):
                endings[name] += tokens
                alone = plain(**inputs_of(plain, endings[name])).logits[0, -1]
                torch.testing.assert_close(logits, alone, atol=1e-4, rtol=0)
            going_on = draw.sample(list(fed), max(1, len(fed) - 1))
            fed = {name: [draw.randrange(1, 90)] for name in going_on}


@pytest.mark.parametrize("kind", sorted(CAN_BATCH))
def test_each_ending_of_a_batch_gets_the_logits_that_it_gets_alone(kind, monkeypatch):
    monkeypatch.setattr(prefix_module, "SPARE_TOKENS", 2)  # so that the cache has to grow
    plain = tiny(kind)
    model = copy.deepcopy(plain)
    assert prepare_for_batches(model)
    check_endings(model, plain, can_batch=True, counts=[3, 1])


@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        ("mistral", {"sliding_window": 4}),
        ("qwen3", {"use_sliding_window": True, "sliding_window": 4, "max_window_layers": 1}),
        ("llama", {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 100.0}}),
    ],
)
def test_other_models_share_their_prefix_one_ending_at_a_time(kind, changes):
    model = tiny(kind, **changes)
    assert not prepare_for_batches(model)
    check_endings(model, model, can_batch=False, counts=[1, 1])


@torch.no_grad()
def test_attention_reads_the_prefix_where_it_was_first_written(monkeypatch):
    model, read = tiny("qwen3_vl_text"), set()
    prepare_for_batches(model)
    prefix = Prefix(model, inputs_of(model), can_batch=True)
    written = {layer.keys.data_ptr() for layer in prefix._cache.layers}
    attend = torch.nn.functional.scaled_dot_product_attention

    def watched(query, key, *more, **options):
        read.add(key.data_ptr())
        return attend(query, key, *more, **options)

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", watched)
    for _ in range(2):
        step = prefix.branch()
        step({"a": [1, 2], "b": [3]})
        step({"b": [4]})
    assert read == written
