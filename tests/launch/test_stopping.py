"""margin=X and gpu_hours=H."""

import json
import random
import re
from pathlib import Path

import numpy as np
import pytest

import aliquot
from aliquot.analysis.stats.stopping import Scores, reach
from aliquot.analysis.stats.table import Table
from aliquot.launch import job as jobs
from aliquot.launch.assemble import Assembler
from aliquot.launch.cli import execute
from aliquot.launch.planning.plan import plan_points
from aliquot.launch.settings.repeat import describe
from aliquot.launch.settings.sweep import expand
from aliquot.runner.engine.hours import HOUR, GpuClock
from aliquot.runner.errors import InputError
from aliquot.runner.store import Store
from aliquot.studies.allowance import Allowance, Calls
from aliquot.studies.drawing import Order
from perf import stopping as simulated
from tests.tools.jobs import config_of, own_videos, values, write_jsonl
from tests.tools.mock_endpoint import completion

CHANCES = {"good": 0.9, "fair": 0.8, "poor": 0.2}


def questions(count):
    rows = [{"id": n, "question": f"Question {n}?", "options": ["yes", "no"], "answer": "A"} for n in range(count)]
    write_jsonl("q.jsonl", rows)
    return ["benchmark=see", "benchmark.path=q.jsonl", "judge=rules", "attempts=1", "cluster=inline"]


def answered(count, names, without=lambda number: False):
    """A job whose answers come from files."""
    for name in names:
        said = {n: "A" if random.Random(f"{name}{n}").random() < CHANCES[name] else "B" for n in range(count)}
        write_jsonl(f"{name}.jsonl", [{"id": n, "answer": answer} for n, answer in said.items() if not without(n)])
    return [*questions(count), "model=files", f"model.path={','.join(f'{name}.jsonl' for name in names)}"]


def stopped(run):
    return json.loads((run.folder / "summary.json").read_text())["studies"]["stopping"]


def ids(run):
    return {row["id"] for row in run.rows("items")}


def either_way(estimate, ends):
    return max(estimate - ends[0], ends[1] - estimate)


def test_a_run_stops_as_a_complete_run_on_the_sample_of_that_size(capsys):
    job = answered(400, ["good"])
    assert execute(["run", *job, "margin=0.09", "out=run"]) == 0
    run = aliquot.run(config=Path("run"))
    record, [system] = stopped(run), run.summary.systems
    assert record["stopped_by"] == "margin" and 30 < record["items"] == system.items < 200
    assert either_way(system.score, system.ci) == pytest.approx(record["looks"][-1]["reach"])
    assert record["looks"][-1]["reach"] <= 0.09 < min(look["reach"] for look in record["looks"][:-1])
    assert run.summary.complete and not system.dropped and not run.summary.warnings
    said = f"That saved {400 - system.items} of 400 answers"
    assert said in capsys.readouterr().out and said in (aliquot.report(Path("run")).folder / "report.html").read_text()
    assert values(aliquot.run(*job, f"sample={system.items}")) == values(run)

    assert ids(aliquot.run("margin=0.05", config=Path("run"))) > ids(run)
    whole = aliquot.run(*job, "margin=0.01")
    assert (stopped(whole)["stopped_by"], stopped(whole)["margin_reached"], len(ids(whole))) == (None, False, 400)
    assert "margin=0.01 was not reached with all 400 items" in whole.summary.warnings[0]


def test_several_systems_stop_by_the_joint_intervals_and_one_alone_repeats_its_sample():
    run = aliquot.run(*answered(300, CHANCES), "margin=0.2")
    widest = max(either_way(pair.difference, pair.ci) for pair in run.summary.boards[0].pairs)
    assert widest == pytest.approx(stopped(run)["looks"][-1]["reach"]) and widest <= 0.2
    assert len({system.items for system in run.summary.systems}) == 1 and len(ids(run)) < 200
    [alone] = plan_points(describe([], config=run.folder, system="good").points).systems
    assert (alone["items"], alone["margin"]) == (len(ids(run)), None)


@pytest.mark.parametrize("missing", ["skip", "worst"])
def test_gaps_buy_no_early_stop(missing):
    run = aliquot.run(*answered(150, ["poor"], lambda n: n % 3 == 0), "margin=0.2", f"missing={missing}")
    assert len(ids(run)) == 150 and "Fill the gaps" in run.summary.warnings[0]
    assert either_way(run.summary.systems[0].score, run.summary.systems[0].ci) < 0.1


def test_a_difference_allows_for_the_gaps_of_either_side():
    def table(gaps):
        return Table(np.repeat([0.5, gaps], [900, 100])[:, None], np.arange(1000))

    whole, gappy = Scores(table(0.5)), Scores(table(np.nan), (table(0), table(1)))
    assert reach([whole, whole]) < 0.01 and 0.05 < reach([whole, gappy]) == pytest.approx(reach([gappy, whole]))
    assert reach([Scores(Table(np.full((40, 1), np.nan), np.arange(40)))]) == np.inf


@pytest.fixture
def an_hour_a_call(endpoint, monkeypatch):
    def respond(asked):
        right = int(re.search(r"Question (\d+)", asked.text)[1]) % 2
        return completion({"analysis": "", "answer": "A" if right else "B"})

    endpoint.respond = respond
    monkeypatch.setattr(jobs, "GpuClock", lambda before: GpuClock(before, lambda: HOUR * len(endpoint.asked)))
    return [*questions(60), *endpoint.settings("model", "one,other")]


@pytest.mark.slow
def test_the_hours_give_all_systems_one_sample_and_a_requeued_job_has_only_the_rest(an_hour_a_call, monkeypatch):
    job = [*an_hour_a_call, "out=run"]
    run = aliquot.run(*job, "gpu_hours=25", "margin=0.05")
    record, sample = stopped(run), ids(run)
    assert (record["stopped_by"], record["gpu_hours_used"], record["items"]) == ("gpu_hours", 24, 12)
    assert run.summary.complete and [system.items for system in run.summary.systems] == [12, 12]
    assert "not reached before the run stopped" in run.summary.warnings[0]
    same = aliquot.run(*an_hour_a_call, "sample=12")
    assert ids(same) == sample and same.summary.calls["made"] == 0
    assert (
        ids(aliquot.run(config=run.folder))
        == sample
        == ids(aliquot.run(*an_hour_a_call, "gpu_hours=9", "compute=false"))
    )

    monkeypatch.setenv("SLURM_RESTART_COUNT", "1")
    assert stopped(aliquot.run(*job, "gpu_hours=31"))["items"] == 15
    monkeypatch.delenv("SLURM_RESTART_COUNT")
    assert stopped(aliquot.run(*job, "gpu_hours=10"))["items"] == 20  # another run has hours of its own
    assert execute(["redo", "run", "--items", min(sample)]) == 0
    assert len(ids(aliquot.report(Path("run")))) == 20


def test_the_clock_counts_every_gpu_and_those_that_join():
    hours, gpus = [0], [4]
    clock = GpuClock(before=10, now=lambda: HOUR * hours[0])
    clock.count_gpus, hours[0] = lambda: gpus[0], 1
    assert clock.recount() == 14
    hours[0], gpus[0] = 2, 8
    assert (clock.used(), clock.recount()) == (18, 22)


def test_stored_calls_do_not_set_the_pace():
    """After a requeue, 100 items lack only their quick verdicts. The others need their clips too."""
    used, done = [0.0], 0
    allowance = Allowance(50, lambda: used[0], lambda place: +Calls(judge=1, generator=int(place >= 100)), 2)
    while (stop := allowance.begin(done, 2, 1000)) > done:
        used[0] += 0.01 * (stop - done) + max(0, stop - max(done, 100))
        allowance.end()
        done = stop
    assert done > 140 and 47 < used[0] <= 50


def test_coverage_survives_the_stop():
    covered = simulated.exactly(0.15)
    assert 0.95 < covered.mean() < 0.98 and covered.min() > 0.93


def test_a_total_waits_for_enough_items_in_each_dimension_and_a_part_departs_from_the_protocol():
    names = config_of("benchmark=vbench").benchmark.protocol()
    prompts = [{"prompt_en": f"{n} {part}", "dimension": names[part::8]} for part in range(8) for n in range(12)]
    job = ["experiment=vbench-mochi-1", f"benchmark.path={write_jsonl('prompts.jsonl', prompts)}", "margin=2"]
    assembler = Assembler(Store(Path("store"), {}, writable=False))
    [whole] = assembler.assemble(expand(job))
    order = Order(whole.dataset, whole.all_items, 0)
    assert 56 < order.first_look() <= 64
    part = assembler.narrowed(whole, [item.id for item in order.items(0, 64)])
    assert "It has 64 of the 96 prompts." in part.dataset.headline.departures
    with pytest.raises(InputError, match="lacks some of its dimensions"):
        assembler.assemble(expand([*job, "limit=20"]))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("margin=0.1 race=true", "Give one of the two"),
        ("gpu_hours=1 shard=0/2", "Each shard would stop by itself"),
        ("margin=0.1 benchmark.analysis.bootstrap=true", "too narrow to stop by"),
        ("margin=0.1 missing=skip,worst", "rule for gaps"),
        ("gpu_hours=1 limit=3,4", "different items"),
        ("margin=0.1,0.2", "cannot be swept"),
        ("margin=0", "greater than 0"),
        ("gpu_hours=true", "valid number"),
    ],
)
def test_what_cannot_combine_is_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        plan_points(expand([*answered(5, ["good", "poor"]), *settings.split()]))


def test_a_watch_and_a_score_without_ends_are_refused(capsys):
    Path("own.py").write_text("def bright(frames, item):\n    return float(frames.mean())\n")
    job = [*own_videos(), "metrics=own.py:bright"]
    assert execute(["plan", *job, "margin=1"]) == 2 and "known ends" in capsys.readouterr().err
    assert "at most these calls" in str(plan_points(expand([*job, "gpu_hours=1"])).notes)
    watch = ["watch", "train/*", "benchmark=starter", "model=miniature", "judge=smolvlm2-256m", "margin=0.1"]
    assert execute(watch) == 2 and "not margin or gpu_hours" in capsys.readouterr().err
