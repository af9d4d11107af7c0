"""`model=video-server`, against a mock of each engine."""

import json
import threading
from pathlib import Path

import psutil
import pytest
from PIL import Image

import aliquot
from aliquot.models.generators.served import client
from aliquot.models.generators.served.engines import ENGINES, Launch
from aliquot.models.generators.served.families import family_of, is_named_in
from tests.tools.jobs import Job, config_of, read_jsonl, stored_keys, wait_for, write_jsonl
from tests.tools.mock_video_server import WAN, MockVideoServer, install, options_of

SMALL = ["generation.width=64", "generation.height=48", "generation.frames=9", "generation.fps=8"]
SETTINGS = ["benchmark=video", "benchmark.path=prompts.jsonl", "judge=none", "model=video-server", "attempts=1", *SMALL]
INLINE = ["cluster=inline", "cluster.gpus=0"]
each_engine = pytest.mark.parametrize("engine", ENGINES)


@pytest.fixture(autouse=True)
def surroundings(monkeypatch, tmp_path, no_backoff):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr("aliquot.models.generators.served.jobs.SHORTEST_PAUSE", 0.005)
    monkeypatch.setattr("aliquot.analysis.runs.saving.write_report", lambda *_, **__: None)  # which takes longest
    prompts("good")


def prompts(*texts):
    write_jsonl("prompts.jsonl", [{"id": text, "prompt": text} for text in texts])


def merged(*settings):
    """A later setting takes the place of an earlier one."""
    return {setting.split("=")[0]: setting for setting in settings}.values()


def run(server, *more):
    return aliquot.run(*SETTINGS, *INLINE, f"model.url={server.url}", *more)


def plan(server, *more):
    return aliquot.plan(*merged(*SETTINGS, *INLINE, f"model.url={server.url}", *more))


def started(engine, version=None):
    Path("Wan2.1-T2V-tuned").mkdir(exist_ok=True)
    Path("Wan2.1-T2V-tuned/weights.safetensors").write_text("numbers")
    program = install("env", engine, version)
    return [
        *SETTINGS,
        f"model.engine={engine}",
        "model.weights=Wan2.1-T2V-tuned",
        f"model.serving.executable={program}",
    ]


def all_that_was_written():
    files = [path for folder in ("store", "runs") for path in Path(folder).rglob("*") if path.is_file()]
    return b"".join(path.read_bytes() for path in files)


@each_engine
def test_a_presets_settings_reach_the_model(engine, monkeypatch):
    monkeypatch.setenv("VIDEO_KEY", "secret-of-the-test")
    text = 'A "ball"\r\nfalls, 落下'
    write_jsonl("prompts.jsonl", [{"prompt": text, "first_frame": "first.png"}])
    Image.new("RGB", (200, 100)).save("first.png")
    weights = "/models/Wan2.2-I2V-A14B-Diffusers"
    with MockVideoServer(engine, weights, key="secret-of-the-test", shift=7 if engine == "sglang" else None) as server:
        like = ["model.like=wan2.2-i2v-a14b", "model.serving.api_key_env=VIDEO_KEY", "generation.shift=7"]
        done = run(server, *like, "model.serving.started_with.shift=7", "generation.guidance_2=2")
    [answer], [used] = done.rows("answers"), server.used
    negative = config_of("model=wan2.2-i2v-a14b").model.generation.negative_prompt
    wanted = {"prompt": text, "seed": answer["seed"], "steps": 40, "guidance": 3.5, "guidance_2": 2, "shift": 7}
    wanted |= {"negative": negative, "image": (64, 48), "solver": "unipc"}
    wanted |= {"noise": "cpu", "crf": 17} if engine == "sglang" else {"boundary": 0.9}
    assert {name: used[name] for name in wanted} == wanted
    assert (answer["status"], answer["system"], server.jobs) == ("answered", "wan2.2-i2v-a14b-server", {})
    assert b"secret-of-the-test" not in all_that_was_written()
    [checkpoint] = Path("store/calls").glob("wan2.2*/checkpoint.json")
    assert server.version in checkpoint.read_text() and "127.0.0.1" not in checkpoint.read_text()


@each_engine
def test_faults_cost_only_their_own_clip_and_no_job_is_repeated_needlessly(engine, monkeypatch):
    monkeypatch.setattr(client, "SILENCE_SECONDS", 0.5)
    monkeypatch.setenv("VIDEO_KEY", "secret-of-the-test")
    gaps = {"short": "frames=5, not 9", "wide": "width=80, not 64", "fast": "fps=10, not 8"}
    gaps |= {"fails": "failed on the server", "damaged": "no sound video", "rejected": "HTTP 400: no good, [key]"}
    prompts("good", "cut", "trimmed", "stalls", "forgotten", *gaps)
    with MockVideoServer(engine, key="secret-of-the-test") as server:
        done = run(server, "model.serving.api_key_env=VIDEO_KEY", "model.serving.concurrency=8")
    for row in done.rows("answers"):
        assert row["status"] == ("missing" if row["item"] in gaps else "answered")
        assert gaps.get(row["item"], "") in row["reason"]
    assert {prompt: count for prompt, count in server.seen.items() if count != 1} == {"forgotten": 2}
    assert len(server.seen) == 10 and not server.jobs and len(stored_keys("video-server-*")) == 5


def test_a_job_outlasts_an_outage_and_one_that_hangs_is_cancelled():
    def go_down_for_a_while(used):
        if used["prompt"] == "good":
            server.is_down = True
            threading.Timer(0.2, setattr, (server, "is_down", False)).start()

    prompts("good", "hangs")
    with MockVideoServer("sglang") as server:
        server.on_submit = go_down_for_a_while
        done = run(server, "model.serving.timeout=0.5", "model.serving.concurrency=1")
    good, hangs = done.rows("answers")
    assert good["status"] == "answered" and "no reply within 0.5 s" in hangs["reason"]
    assert server.seen == {"good": 1, "hangs": 1} and not server.jobs


def test_a_later_run_fetches_the_job_that_an_earlier_one_left():
    with MockVideoServer("vllm-omni") as server:
        server.on_submit = lambda used: setattr(server, "is_down", True)
        [lost] = run(server, "model.serving.patience=0").rows("answers")
        server.is_down = False
        [found] = run(server).rows("answers")
    assert "did not answer" in lost["reason"] and found["status"] == "answered"
    assert server.seen == {"good": 1} and not server.jobs and not list(Path("cache").glob("aliquot/video-jobs/*/*"))


def test_clips_are_keyed_by_engine_version_and_weights_and_not_by_address():
    def missing(server, *more):
        return plan(server, *more).models[0].missing

    with MockVideoServer("vllm-omni") as server:
        run(server)
        with MockVideoServer("vllm-omni") as twin, MockVideoServer("sglang") as other:
            other.version = server.version
            twin.url += "/v1"
            assert (missing(twin), missing(other)) == (0, 1)
        assert missing(server, "model.revision=retrained") == 1
        server.model = "Wan-AI/Wan2.1-T2V-14B-Diffusers"
        assert missing(server) == 1
        server.model, server.version = WAN, "9.9"
        assert run(server).summary.calls["made"] > 0 and server.seen["good"] == 2
    stored = run(server)  # which is gone now
    assert stored.summary.calls["made"] == 0
    assert any("taken to be the last one" in note and "9.9" in note for note in stored.summary.notes)
    with pytest.raises(aliquot.InputError, match=r"did not answer.*Start it"):
        run(server, "seed=5")


def test_a_server_that_changes_during_a_run_stops_it_before_a_clip_is_mislabelled():
    with MockVideoServer("sglang") as server, pytest.raises(aliquot.RunError, match=r"1\.0\.1.*has changed.*1\.1"):
        server.on_submit = lambda used: setattr(server, "version", "1.1")
        run(server)
    assert not stored_keys("video-server-*")


def test_a_clip_that_went_to_cloud_storage_stops_the_run():
    prompts("uploaded")
    with MockVideoServer("sglang") as server, pytest.raises(aliquot.RunError, match="start it without that"):
        run(server)


@pytest.mark.parametrize(
    ("engine", "model", "settings", "message"),
    [
        ("sglang", WAN, "model.like=wan2.1-1.3b", "started_with.shift=8"),
        ("sglang", WAN, "generation.shift=3,5 model.serving.started_with.shift=3", "started_with.shift=5"),
        ("sglang", WAN, "generation.scheduler=euler", "not one of its own"),
        ("sglang", WAN, "generation.fps=7.5", "whole number"),
        ("sglang", "Wan2.2-T2V-A14B", "generation.guidance=1 generation.guidance_2=3", "ignores generation.guidance_2"),
        ("sglang", WAN, "model.engine=vllm-omni", "model.engine is vllm-omni"),
        ("vllm-omni", WAN, "model.like=wan2.1-14b", "model.weights is Wan-AI/Wan2.1-T2V-14B"),
        ("vllm-omni", WAN, "generation.tiling=true", "started_with.tiling=true"),
        ("vllm-omni", WAN, "generation.guidance_2=3", "guidance_2 is ignored"),
        ("vllm-omni", WAN, "generation.frames=8", "Use 5 or 9"),
        ("vllm-omni", WAN, "model.first_frame=optional", "first_frame must be never"),
        ("vllm-omni", WAN, "generation.step_cache=0.3", "cannot be sent"),
        ("vllm-omni", WAN, "model.serving.gpus=2", "leave out url"),
        ("vllm-omni", WAN, "model.like=ltx-2", "not one of Wan's"),
        ("vllm-omni", WAN, "budget=5", "usd_per_clip"),
        ("vllm-omni", "FastVideo/FastWan2.1-T2V-1.3B-Diffusers", "generation.steps=4", "always 3"),
        ("sglang", "IPostYellow/TurboWan2.1-T2V-1.3B-Diffusers", "generation.steps=8", "is distilled"),
        ("vllm-omni", "FastWan2.1-T2V-1", "model.like=wan2.1-1.3b model.weights=FastWan2.1-T2V-1", "of another kind"),
        ("vllm-omni", "other/model", "generation.guidance=4", "add guidance to model.settings"),
        ("vllm-omni", "x", "model.settings=[negative_prompt] generation.negative_prompt=''", "empty"),
    ],
)
def test_what_a_server_would_ignore_is_refused(engine, model, settings, message):
    with MockVideoServer(engine, model) as server, pytest.raises(aliquot.InputError, match=message):
        plan(server, *settings.split())


def test_a_server_must_say_what_it_is():
    with MockVideoServer("sglang", key="wanted") as server:
        with pytest.raises(aliquot.InputError, match="wants a valid key"):
            plan(server)
        server.key, server.hidden = None, ["/server_info"]
        with pytest.raises(aliquot.InputError, match="does not say which engine"):
            plan(server)
    with pytest.raises(aliquot.InputError, match="did not answer"):
        plan(server)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("model.engine=null", "model.url=URL"),
        ("model.serving.executable=absent", "No installation of sglang"),
        ("model.engine_args=['--ho=elsewhere']", "may not have --ho,"),
        ("model.engine_args=['--flow_shift','3']", "may not have --flow_shift"),
    ],
)
def test_a_server_that_cannot_be_started_as_asked_is_refused(setting, message):
    with pytest.raises(aliquot.InputError, match=message):
        aliquot.plan(*merged(*started("sglang"), *INLINE, setting))


def test_a_preset_with_more_than_a_server_would_get_is_refused():
    Path("conf/model").mkdir(parents=True)
    Path("conf/model/mine.yaml").write_text("defaults: [wan2.1-1.3b, _self_]\nquantization: fp8")
    with pytest.raises(aliquot.InputError, match="has quantization"):
        aliquot.plan(*SETTINGS, "model.like=mine", config_dir="conf")


def test_a_model_is_known_by_any_spelling_of_its_name():
    cached = "/hub/models--Wan-AI--Wan2.1-T2V-1.3B-Diffusers/snapshots/0fad78"
    assert is_named_in(WAN, cached) and family_of(cached) == family_of(WAN) != family_of("FastWan2.1-T2V-1.3B")
    assert not is_named_in(WAN, f"{WAN}-tuned") and family_of("/wan/TurboWan2.1-T2V-1.3B") is None


def test_several_gpus_share_one_clip(tmp_path):
    def options(engine, *arguments):
        launch = Launch("w", None, config_of("model=video-server").model.generation, 4, 1, "key", tmp_path, arguments)
        return options_of(engine, ENGINES[engine].start(launch)[0])

    assert options("sglang").num_gpus == options("vllm-omni").num_gpus == options("vllm-omni").usp == 4
    assert options("vllm-omni", "--cfg-parallel-size=2", "--usp", "2").usp == 2
    assert options("vllm-omni", "--cfg-parallel-size=4").usp == 1


def test_a_started_server_has_the_points_settings_and_is_replaced_when_it_dies():
    prompts("good", "dies")
    sweep = [*INLINE, "generation.shift=2,4", "generation.tiling=false", "model.serving.concurrency=1"]
    done = aliquot.run(*started("sglang"), *sweep)
    jobs = read_jsonl("env/log.jsonl")
    assert [row["status"] for row in done.rows("answers")] == ["answered"] * 4 and len(jobs) == 5
    assert {(job["prompt"], job["shift"]) for job in jobs} == {(p, s) for p in ("good", "dies") for s in (2, 4)}
    assert {(job["host"], job["tiling"], job["files_left"]) for job in jobs} == {("127.0.0.1", False, 0)}
    assert len({job["pid"] for job in jobs}) == 3
    assert not any(psutil.pid_exists(job["pid"]) or Path(job["folder"]).exists() for job in jobs)
    assert jobs[0]["key"].encode() not in all_that_was_written()
    assert aliquot.plan(*started("sglang"), *sweep).models[0].missing == 0
    assert aliquot.plan(*started("sglang", "9.9"), *sweep).models[0].missing > 0


def test_a_started_server_that_hangs_is_replaced():
    prompts("hangs", "good")
    serving = [f"model.serving.{setting}" for setting in ("timeout=1", "retries=0", "concurrency=1")]
    hangs, good = aliquot.run(*started("vllm-omni"), *INLINE, *serving, "generation.tiling=true").rows("answers")
    assert [(job["host"], job["tiling"]) for job in read_jsonl("env/log.jsonl")] == [("127.0.0.1", True)] * 2
    assert "no reply within" in hangs["reason"] and good["status"] == "answered"


def test_distilled_weights_under_another_name_are_not_started():
    settings = started("vllm-omni")
    Path("Wan2.1-T2V-tuned/model_index.json").write_text('{"_class_name": "WanDMDPipeline"}')
    with pytest.raises(aliquot.RunError, match="is distilled"):
        aliquot.run(*settings, *INLINE)


@pytest.mark.slow
def test_on_ray_a_started_server_makes_clips_and_ends_with_a_driver_that_is_killed():
    prompts("good", "hangs")
    with Job("run", *started("sglang"), "cluster.gpus=0", "cluster.workers=1", "model.serving.concurrency=1") as job:
        job.until(lambda: stored_keys() and "hangs" in Path("env/log.jsonl").read_text())
        server = psutil.Process(json.loads(Path("env/log.jsonl").read_text().splitlines()[0])["pid"])
        assert "ray::" in " ".join(server.parent().cmdline())
        job.process.kill()
        wait_for(lambda: not server.is_running() or server.status() == psutil.STATUS_ZOMBIE, 30)
