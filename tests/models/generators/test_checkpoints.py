"""`model.checkpoint` from the command to the run folder: what is found, named, refused and keyed."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from peft import get_peft_model, get_peft_model_state_dict

import aliquot
from aliquot.launch.assemble import Assembler
from aliquot.launch.results import to_results
from aliquot.launch.settings.arguments import parse_arguments
from aliquot.launch.settings.sweep import expand
from aliquot.models.generators.checkpoints.entries import Entry
from aliquot.models.generators.checkpoints.finding import found_at, matches, stamps_if_whole
from aliquot.models.generators.checkpoints.swapping import Swapper
from aliquot.runner.calls import Generate
from aliquot.runner.errors import InputError
from aliquot.runner.keys import Keys
from aliquot.runner.store import Store
from tests.tools import trainers
from tests.tools.jobs import config_of
from tests.tools.trainers import MINIATURE, WANS_OWN, renamed, save, trained, with_lora

JOB = ["benchmark=starter", "judge=none", "limit=2", "generation.steps=2", "generation.frames=5", "cluster.gpus=0"]
JOB += ["generation.width=32", "generation.height=32"]


def assembled(checkpoint, *more):
    model = [] if any(each.startswith("model=") for each in more) else ["model=miniature"]
    return Assembler(Store(Path("store"), {})).assemble(expand([*JOB, *model, f"model.checkpoint={checkpoint}", *more]))


def copies(*folders):
    for folder in folders:
        shutil.copytree(MINIATURE / "transformer", folder)


def edit(file, **changes):
    Path(file).write_text(json.dumps(json.loads(Path(file).read_text()) | changes))


@pytest.mark.parametrize(
    ("path", "name", "step", "series"),
    [
        ("/out/checkpoint-500", "checkpoint-500", 500, "/out/checkpoint-*"),
        ("/out/checkpoint-0/transformer", "checkpoint-0", 0, "/out/checkpoint-*/transformer"),
        ("/out/checkpoint-5/ema", "checkpoint-5-ema", 5, "/out/checkpoint-*/ema"),
        ("/20260101_10-00-00/epoch3/model.safetensors", "epoch3", 3, "/20260101_10-00-00/epoch*/model.safetensors"),
        ("/out/wan2.1-step00000250.safetensors", "wan2.1-step00000250", 250, "/out/wan2.1-step*.safetensors"),
        ("/out/style-000012.safetensors", "style-000012", 12, "/out/style-*.safetensors"),
        ("/out/epoch=2-step=700.safetensors", "epoch=2-step=700", 700, "/out/epoch=2-step=*.safetensors"),
        ("/out/001500", "001500", 1500, "/out/*"),
        ("/run-3/final", "final", None, None),
        ("/out/wan-14b-Q8_0.gguf", "wan-14b-Q8_0", None, None),
    ],
)
def test_names_and_steps(path, name, step, series):
    found = found_at(Path(path))
    assert (found.name, found.step, found.series) == (name, step, series)


def test_a_glob_is_in_order_of_step_and_skips_what_is_temporary():
    for name in ("checkpoint-1000", "checkpoint-last", "checkpoint-20", "tmp-checkpoint-30", "checkpoint-40.tmp"):
        Path("a[1]", name).mkdir(parents=True)
    os.chdir("a[1]")
    Path("checkpoint-50.log").touch()
    assert [found.name for found in matches("*checkpoint-*")] == ["checkpoint-20", "checkpoint-1000", "checkpoint-last"]
    assert matches("checkpoint-2*") == matches("*checkpoint-*")[:1]
    assert matches("absent/*") == []


@pytest.mark.parametrize("kind", ["sharded", "peft", "gguf"])
def test_nothing_is_whole_while_any_of_its_files_is_short_or_absent(kind):
    Path("out").mkdir()
    if kind == "sharded":
        trained().save_pretrained("out/transformer", max_shard_size="2MB")
    elif kind == "peft":
        get_peft_model(trainers.base(), trainers.lora_config()).save_pretrained("out")
    else:
        trainers.save_gguf(trained().state_dict(), "out/wan.gguf", "Q8_0")
    for file in [file for file in Path("out").rglob("*.*") if file.suffix != ".md"]:
        data = file.read_bytes()
        for size in (0, 7, 200, len(data) // 2, len(data) - 40):
            file.write_bytes(data[:size])
            assert stamps_if_whole(Path("out")) is None, (file, size)
        file.unlink()
        assert stamps_if_whole(Path("out")) is None, file
        file.write_bytes(data)
        assert stamps_if_whole(Path("out"))


@settings(derandomize=True, max_examples=50)
@given(st.none() | st.floats(-1e6, 1e6), st.sampled_from([None, "transformer", "transformer_2"]))
def test_an_entry_is_read_as_it_was_written(strength, expert):
    entry = Entry("/a:b/c@d.safetensors", strength, expert)
    assert Entry.parse(str(entry)) == entry


def test_commas_sweep_and_brackets_join():
    [values] = parse_arguments(["model.checkpoint=null,[a:0.5, 'b-[12]*'],c-[0-9]*,[d]"]).values()
    assert values == [None, ["a:0.5", "b-[12]*"], "c-[0-9]*", ["d"]]


@pytest.mark.parametrize(
    ("checkpoint", "more", "names"),
    [
        ("null,a/c-*", [], ["miniature", "c-2", "c-10"]),
        ("*/c-2", [], ["a-c-2", "b-c-2"]),
        ("a/c-2,a/c-10", [], ["c-2", "c-10"]),
        ("a/c-2,b/c-2", [], ["c-2@model.checkpoint=a", "c-2@model.checkpoint=b"]),
        ("a/c-1*,b/c-*", [], ["c-10@model.checkpoint=a/c-1*", "c-2@model.checkpoint=b/c-*"]),
        ("b/c-*", ["generation.guidance=1,2"], ["c-2@guidance=1", "c-2@guidance=2"]),
        ("b/c-*", ["model=miniature,wan2.1-1.3b"], ["c-2@model=miniature", "c-2@model=wan2.1-1.3b"]),
        ("[a/c-*,fast:0.5]", [], ["c-2+fast-x0.5", "c-10+fast-x0.5"]),
    ],
)
def test_systems_are_named_briefly_and_apart(checkpoint, more, names):
    copies("a/c-2", "a/c-10", "b/c-2")
    trainers.diffusers_lora(with_lora(), "fast")
    assert [each.name for each in assembled(checkpoint, *more, f"model.weights={MINIATURE}")] == names


def test_the_key_and_the_recipe_follow_content_and_strength_and_not_the_path():
    def identity(checkpoint):
        [assembly] = assembled(checkpoint)
        weights = assembly.generator().checkpoint_for(assembly)
        request = Generate(prompt="", seed=0, generation=config_of().model.generation, checkpoint=weights)
        assert all(each.source.origin.is_absolute() for each in pickle.loads(pickle.dumps(request)).checkpoint or ())
        return Keys("base").of(request), to_results([assembly], [], Path("out"))[0].recipe

    trainers.diffusion_pipe_lora(with_lora(), "a")
    trainers.diffusion_pipe_lora(with_lora(seed=2), "b")
    for copy in ("moved", "alpha"):
        shutil.copytree("a", copy)
    edit("alpha/adapter_config.json", lora_alpha=1)
    Path("moved/optimizer.safetensors").write_text("not even readable")
    assert identity("a") == identity("moved") == identity("[a:1]")
    keys, recipes = zip(*map(identity, ("null", "a", "b", "a:0.5", "alpha", "[a,b]")), strict=True)
    assert len(set(keys)) == len(set(recipes)) == 6


def whole(change):
    return lambda: save(change(trained().state_dict()), "out/model.safetensors")


def lora(change):
    return lambda: save(change(get_peft_model_state_dict(with_lora())), "out/lora.safetensors")


def configured(**changes):
    return lambda: (copies("out"), edit("out/config.json", **changes))


def adapter(**changes):
    return lambda: edit(f"{trainers.diffusion_pipe_lora(with_lora(), 'out')}/adapter_config.json", **changes)


def without(name):
    return lambda tensors: {key: tensor for key, tensor in tensors.items() if key != name}


FIRST_UP = "blocks.0.attn1.to_q.lora_B.weight"
REFUSED = {
    "it lacks proj_out.bias": whole(without("proj_out.bias")),
    "it lacks blocks.1.norm2.bias": whole(lambda tensors: without("blocks.1.norm3.bias")(renamed(tensors, WANS_OWN))),
    "no place for gate": whole(lambda tensors: tensors | {"gate": torch.ones(1)}),
    "proj_out.bias is [1], and the model's is [64]": whole(lambda tensors: tensors | {"proj_out.bias": torch.ones(1)}),
    "integers in proj_out": whole(lambda tensors: tensors | {"proj_out.weight": tensors["proj_out.weight"].char()}),
    "num_attention_heads=2": configured(num_attention_heads=2, attention_head_dim=64),
    "it is a CausalWan": configured(_class_name="CausalWan"),
    "quantization_config": configured(quantization_config={"quant_method": "bitsandbytes"}),
    "no linear layer for blocks.7.": lora(lambda tensors: renamed(tensors, {"blocks.2": "blocks.7"})),
    "no matching pair": lora(without(FIRST_UP)),
    "for a layer of [9, 128]": lora(lambda tensors: tensors | {FIRST_UP: torch.ones(9, 4)}),
    "it also has blocks.0.norm2.diff": lora(lambda tensors: tensors | {"blocks.0.norm2.diff": torch.ones(128)}),
    "only a plain LoRA": lambda: trainers.diffusers_lora(with_lora(use_dora=True), "out"),
    "the rank 8, and it has 4": adapter(r=8),
    "changed the base too": adapter(init_lora_weights="pissa"),
    "model.checkpoint:\n  {here}/out/transformer\n  {here}/out/ema": lambda: copies("out/transformer", "out/ema"),
    "for a second expert": lambda: copies("out/transformer", "out/transformer_2"),
    "has no .safetensors": lambda: trained().save_pretrained("out", safe_serialization=False),
    "there is no {here}/out": lambda: None,
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_does_not_fit_is_refused_before_anything_loads(message):
    REFUSED[message]()
    with pytest.raises(InputError) as caught:
        assembled("out")
    assert message.format(here=Path.cwd()) in str(caught.value)


@pytest.mark.parametrize(
    ("checkpoint", "more", "message"),
    [
        ("a:0.5", [], "only a LoRA has a strength"),
        ("a:1.2.3", [], "is no number"),
        ("[a,b]", [], "would both replace"),
        ("[a*,b*]", [], "only one entry"),
        ("[]", [], "empty"),
        ("z*", [], "matches no checkpoint"),
        ("a", ["generation.lora_scale=2"], "would do nothing"),
        ("a", ["model=wan2.2-a14b", f"model.weights={MINIATURE}"], "a@transformer_2"),
    ],
)
def test_a_command_that_cannot_be_meant_is_refused(checkpoint, more, message):
    copies("a", "b")
    with pytest.raises(InputError, match=message):
        assembled(checkpoint, *more)


def test_what_was_assumed_is_said():
    trainers.diffusers_lora(with_lora(), "bare", with_config=False)
    trainers.diffusers_lora(with_lora(), "stated")
    trainers.pipeline_with(trained(), "pipeline")
    configured(dropout=0.1, _diffusers_version="0.1")()
    bare, stated, pipeline, harmless = (" ".join(each.findings) for each in assembled("bare,stated,pipeline,out"))
    assert "does not state its alpha" in bare and "text_encoder, tokenizer, vae were not read" in pipeline
    assert stated == harmless == ""


@pytest.mark.slow
def test_a_plan_over_checkpoints_imports_no_torch():
    copies("c-1")
    trainers.diffusers_lora(with_lora(), "c-2")
    plan = f"import aliquot, sys; aliquot.plan(*{JOB}, 'model=miniature', 'model.checkpoint=c-*')"
    subprocess.run([sys.executable, "-c", f"{plan}; assert 'torch' not in sys.modules"], check=True)


def pixels(run):
    return {(row["system"], row["item"]): row.get("pixels") for row in run.rows("answers")}


def test_a_run_over_a_glob_swaps_once_for_each_and_repeats_after_the_files_are_gone(monkeypatch):
    for step in (100, 20, 300):
        trained(step).save_pretrained(f"train/checkpoint-{step}/transformer")
    os.truncate("train/checkpoint-300/transformer/diffusion_pytorch_model.safetensors", 99_999)
    write, writes = Swapper._write, []
    monkeypatch.setattr(Swapper, "_write", lambda *given: writes.append(write(*given)))
    run = aliquot.run(*JOB, "model=miniature", "model.checkpoint=train/checkpoint-*,null", "cluster=inline", "out=a")
    steps = {system.name: system.step for system in run.summary.systems}
    assert steps == {"checkpoint-20": 20, "checkpoint-100": 100, "miniature": None}
    assert len(writes) == 2 and len(set(pixels(run).values())) == 6
    assert [model["name"] for model in run.provenance()["models"]].count("miniature") == 1
    assert sum(source.get("of") == "checkpoint" for source in run.provenance()["data"]) == 2
    assert run.config()["systems"]["checkpoint-20"]["model"]["checkpoint"] == str(
        Path("train/checkpoint-20").absolute()
    )
    page = Path("a/report.html").read_text()
    assert "checkpoint-300 was left out" in page and "is not the makers" in page

    shutil.rmtree("train")
    again = aliquot.run("out=b", config="a/config.yaml")
    assert pixels(again) == pixels(run) and len(writes) == 2
    assert {system.name: system.step for system in again.summary.systems} == steps
    assert not any("Changed since" in warning for warning in again.summary.warnings)
    more = aliquot.run("out=c", "limit=3", "max_gaps=1", config="a/config.yaml")
    lacking = [row for row in more.rows("answers") if not row.get("pixels")]
    assert len(lacking) == 2 and all("checkpoint is gone" in row["reason"] for row in lacking)
    with pytest.raises(InputError, match="this store has not seen it"):
        aliquot.run("store=other", config="a/config.yaml")
