import asyncio
import io
import json
from pathlib import Path

import pytest
import torch
import transformers
from PIL import Image

import aliquot
from aliquot.judges.replies import read_verdict, verdict_schema
from aliquot.models.chat.prefix import Endings
from aliquot.runner.calls import Chat, FrameRule, Frames, Media, Message, Sampling
from aliquot.runner.errors import BadMedia, Gap, TooLong, Transient
from aliquot.runner.types import Criterion, Resources
from tests.tools import clips
from tests.tools.jobs import config_of, own_videos, write_jsonl

RULE = FrameRule(per_second=2, min=2, max=2, max_side=64)
GREEDY = Sampling(max_tokens=3, temperature=0, top_p=1)


def as_judge(qwen):
    return ["judge=qwen3-vl-8b", f"judge.weights={qwen}", "judge.backend=transformers", "judge.precision=float32"]


@pytest.fixture(scope="module", params=["qwen3-vl", "smolvlm2"])
def judge(request, tiny_qwen):
    return loaded(*(as_judge(tiny_qwen) if request.param == "qwen3-vl" else []))


@pytest.fixture
def small(tiny_qwen):
    """It notes how many endings were in each pass."""
    replica = loaded(*as_judge(tiny_qwen))
    replica.passes = []
    replica.model.register_forward_hook(lambda _, __, output: replica.passes.append(output.logits.shape[1]))
    return replica


def loaded(*settings):
    preset = config_of(*settings).judge
    replica = preset.prepare("j", lambda _, look_up: look_up()).load(
        Resources("cpu", torch.get_num_threads(), Path("log"))
    )
    replica.processor_arguments = preset.processor
    return replica


def about(colour, question, sampling=GREEDY, seed=0, top_logprobs=5, **more):
    clip = [Frames(video=Media.of(clips.encoded(clips.plain(colour)), ".mp4"), rule=RULE)] if colour else []
    message = Message(role="user", parts=(*clip, "\nLook closely.\n\n", question))
    return Chat(messages=(message,), sampling=sampling, seed=seed, top_logprobs=top_logprobs, **more)


def plain_transformers(judge, request):
    text, stills = judge.render(request)
    images = [[Image.open(io.BytesIO(still.data)) for still in stills]] if stills else None
    inputs = judge.processor(text=[text], images=images, return_tensors="pt", **judge.processor_arguments)
    out = judge.model.generate(
        **inputs, max_new_tokens=3, do_sample=False, output_logits=True, return_dict_in_generate=True
    )
    length = inputs["input_ids"].shape[1]
    said = judge.processor.decode(out.sequences[0, length:], skip_special_tokens=True)
    return said, length, out.logits[0][0].log_softmax(-1).topk(5).values.tolist()


@pytest.mark.slow
def test_sharing_a_clip_among_its_questions_changes_no_reply(judge):
    requests = [
        about("red", "Is it red?"),
        about("red", "What colour?"),
        about("blue", "What colour?"),
        about(None, "Hi"),
    ]
    replies = [asyncio.run(judge.reply(request)) for request in requests]
    assert [reply.usage.cached_tokens > 0 for reply in replies] == [False, True, False, False]
    assert replies[1].first_tokens != replies[2].first_tokens
    for request, reply in list(zip(requests, replies, strict=True))[1:]:
        text, length, logprobs = plain_transformers(judge, request)
        assert (reply.text, reply.usage.prompt_tokens) == (text, length)
        assert [logprob for _, logprob in reply.first_tokens] == pytest.approx(logprobs, abs=1e-3)


@pytest.mark.slow
def test_sampled_verdicts_follow_the_schema_and_the_seed(judge):
    criterion = Criterion(id="c", question="?", scale=(1, 5))
    sampling, schema = Sampling(max_tokens=60, temperature=1, top_p=0.95), verdict_schema(criterion, 16)
    verdicts = [
        read_verdict(asyncio.run(judge.reply(about(None, "Grade it.", sampling, seed, json_schema=schema))), criterion)
        for seed in (1, 2, 1)
    ]
    assert verdicts[0] == verdicts[2] != verdicts[1]


def test_a_request_that_does_not_fit_is_a_gap(judge):
    with pytest.raises(Gap, match="max_model_len"):
        asyncio.run(judge.reply(about(None, "word " * 20_000)))
    with pytest.raises(Gap, match="reserves"):
        asyncio.run(judge.reply(about(None, f"Is {judge.processor.image_token} a word?")))


@pytest.mark.slow
def test_a_text_model_answers_as_plain_transformers_does_and_can_judge():
    short = ["model.sampling.max_tokens=12", "model.sampling.temperature=0", "attempts=1", "limit=1", "cluster=inline"]
    run = aliquot.run("benchmark=protocol", "model=smollm2-135m", "judge=smollm2-135m", *short)
    [item], [answer] = run.rows("items"), run.rows("answers")
    prompt = f"This is the protocol that I work from:\n\n{item['inputs']['context']}\n\n{item['inputs']['prompt']}"
    plain = transformers.pipeline(
        "text-generation", "HuggingFaceTB/SmolLM2-135M-Instruct", dtype="float32", device="cpu"
    )
    [said] = plain([{"role": "user", "content": prompt}], max_new_tokens=12, do_sample=False)
    assert (answer["text"], answer["kinds"]) == (said["generated_text"][-1]["content"], ["cut off"])
    write_jsonl("answers.jsonl", [{"id": item["id"], "response": "Extend for longer."}])
    files = ["model=files", "model.path=answers.jsonl", "judge.reason_chars=10", *short[2:]]
    rows = list(aliquot.run("benchmark=protocol", "judge=smollm2-135m", *files).rows("scores"))
    assert [(row["status"], row["cached_tokens"] > 200) for row in rows] == [("scored", n > 0) for n in range(3)]


@pytest.mark.slow
def test_questions_are_answered_with_and_without_their_figures(tiny_qwen):
    model = ["model=qwen3-vl-8b", f"model.weights={tiny_qwen}", "model.backend=transformers", "model.reason_chars=8"]
    run = aliquot.run(
        "benchmark=see", *model, "judge=rules", "benchmark.images=true,false", "limit=1", "cluster=inline"
    )
    seeing, blind = run.rows("answers")
    assert seeing["prompt_tokens"] - blind["prompt_tokens"] == 15 * 11 + 2  # the figure's patches, and two marks
    assert list(json.loads(seeing["text"], strict=False)) == ["analysis", "answer"]
    with pytest.raises(aliquot.InputError, match="cannot see images"):
        aliquot.run("benchmark=see", "model=smollm2-135m", "judge=rules")


def written(question, colour="red", tokens=6, temperature=0, **more):
    sampling = Sampling(max_tokens=tokens, temperature=temperature, top_p=1)
    return about(colour, question, sampling, top_logprobs=None, **more)


def together(replica, requests):
    async def ask():
        return await asyncio.gather(*map(replica.reply, requests), return_exceptions=True)

    replica.passes.clear()
    return asyncio.run(ask())


def apart(replica, requests):
    return [together(replica, [request])[0] for request in requests]


def gist(replies):
    return [(r.text, r.finish, r.usage.prompt_tokens, r.usage.completion_tokens, r.first_tokens) for r in replies]


def test_a_reply_does_not_depend_on_its_batch_or_on_the_order(small):
    scale, yes_no = (verdict_schema(Criterion(id="c", question="?", scale=(0, high)), 6) for high in (5, 1))
    requests = [
        written("Is it red?", tokens=2),
        written("Is it red?", colour="blue"),
        written("Grade it, and take your time.", tokens=40, temperature=1, seed=1, json_schema=scale),
        about("red", "Yes or no?"),
        written("Grade it, and take your time.", tokens=40, temperature=1, seed=2, json_schema=scale),
        written("Is it so?", tokens=40, json_schema=yes_no),
        written("Say more.", temperature=2, seed=1),
    ]
    expected = gist(apart(small, requests))
    assert len({text for text, *_ in expected}) == len(requests)
    for order in (1, -1):
        replies = together(small, requests[::order])
        assert gist(replies[::order]) == expected
        assert max(small.passes) == 5
    assert sum(not reply.usage.cached_tokens for reply in replies) <= 2  # a prefill for each clip, at most


def test_a_request_that_fails_takes_no_other_with_it(small):
    [cursed] = small.processor.tokenizer(" zebra", add_special_tokens=False).input_ids[-1:]
    small.model.get_input_embeddings().weight.data[cursed] = torch.nan
    damaged = Message(role="user", parts=(Frames(video=Media.of(b"no video", ".mp4"), rule=RULE), "Well?"))
    good = [written(question) for question in ("One?", "Two?", "And three?")]
    bad = [
        written("Well?").model_copy(update={"messages": (damaged,)}),
        written("Go on.", tokens=20_000),
        written(f"Is {small.processor.image_token} a word?"),
        written("Is it a zebra?"),
    ]
    first, *failures, second, third = together(small, [good[0], *bad, *good[1:]])
    assert [type(failure) for failure in failures] == [BadMedia, TooLong, Gap, Gap]
    assert "reserves" in str(failures[2]) and "NaN" in str(failures[3])
    assert gist([first, second, third]) == gist(apart(small, good))
    assert gist(together(small, good)) == gist([first, second, third])
    assert (max(small.passes), small.notes) == (3, [])


def test_batches_shrink_until_they_fit_in_memory(small):
    requests = [written(f"Is it {number}?", temperature=1, seed=number) for number in range(8)]
    expected, room = gist(apart(small, requests)), 3

    def allocate(_, inputs):
        if room < inputs[0].shape[1] <= len(requests) or not room:  # while decoding, with half the layers done
            raise torch.OutOfMemoryError

    small.model.model.language_model.layers[1].register_forward_pre_hook(allocate)
    assert gist(together(small, requests)) == expected
    assert "smaller batches" in small.notes[0]
    together(small, requests)
    assert max(small.passes) == 2
    room = 0
    assert [type(failure) for failure in together(small, requests[:2])] == [Transient] * 2


def test_a_short_reply_does_not_wait_and_unwanted_ones_stop(small):
    async def ask():
        short, dropped, *long = (
            asyncio.create_task(small.reply(written("Go on.", tokens=tokens, temperature=5)))
            for tokens in (2, 9000, 9000, 9000)
        )
        await short
        dropped.cancel()
        async with asyncio.timeout(30):
            while small.passes[-1] != 2:
                await asyncio.sleep(0.001)
        await small.close()
        return await asyncio.gather(*long, return_exceptions=True), len(small.passes)

    failures, passes = asyncio.run(ask())
    small._compute._executor.shutdown()
    assert list(map(str, failures)) == ["stopped"] * 2
    assert len(small.passes) <= passes + 1


@pytest.mark.slow
def test_a_run_writes_the_verdicts_on_a_clip_together(tiny_qwen, monkeypatch):
    sizes, step = [], Endings.__call__
    monkeypatch.setattr(Endings, "__call__", lambda self, fed: sizes.append(len(fed)) or step(self, fed))
    job = [*own_videos(["red", "blue"]), *as_judge(tiny_qwen), "judge.reason_chars=4", "judge.frames.max_side=64"]
    rows = list(aliquot.run(*job, "rounds=3", "judge.sampling.temperature=1", "cluster=inline").rows("scores"))
    assert {row["status"] for row in rows} == {"scored"}
    assert max(sizes) == len(rows) / 2 > 1
    assert sum(not row["cached_tokens"] for row in rows) == 2
