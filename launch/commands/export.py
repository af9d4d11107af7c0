"""`aliquot export`: a run's videos and scores, as a benchmark's own tools read them."""

import json
import os
import shutil
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from aliquot.analysis.reports import submission
from aliquot.analysis.runs.reading import results_of
from aliquot.analysis.runs.run_folder import Run
from aliquot.analysis.runs.snapshot import IN_PROGRESS
from aliquot.analysis.runs.summary import ON_REDONE
from aliquot.answering import layouts
from aliquot.benchmarks.sci_vbench import DIMENSIONS
from aliquot.benchmarks.sci_vbench_scores import MEANS
from aliquot.judges.metrics.measures import VT, VT_PARTS
from aliquot.launch.clusters.status import is_superseded
from aliquot.runner.errors import InputError
from aliquot.runner.names import file_stem
from aliquot.runner.store import content_digest, publish, writing
from aliquot.runner.types import Inputs, Item

LONGEST_NAME = 255  # bytes


@dataclass
class Export:
    layout: str
    videos: int = 0
    tables: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def export(folder: Path, target: Path, layout: str | None = None) -> Export:
    run = Run.open(folder)
    if target.exists() and not (target.is_dir() and not any(target.iterdir())):
        raise InputError(
            f"{target} is not an empty folder, and old videos in it would be scored too. Choose a new one."
        )
    first_system = next(iter(run.config()["systems"].values()))
    own_layout = first_system["benchmark"].get("layout")
    if not own_layout:
        raise InputError(f"{folder} is not a run of videos. Its rows are in scores.jsonl and answers.jsonl.")
    answers = list(run.rows("answers"))
    several = any(answer["attempt"] for answer in answers)
    default_layout = "id-attempt" if own_layout == "id" and several else own_layout
    done = Export(layout or default_layout)
    done.warnings += [warning for warning in run.summary.warnings if warning.startswith((ON_REDONE, IN_PROGRESS))]
    if is_superseded(run):
        done.warnings.append(f"A later job has begun in {folder} and has not finished. These clips are from before it.")
    with writing(target):
        copy_videos(run, answers, several, target, done)
    if done.layout.startswith("sci-vbench"):
        for name, rows in score_tables(run, several).items():
            publish(target / name, (json.dumps(row, ensure_ascii=False).encode() + b"\n" for row in rows))
            done.tables.append(name)
    if any(system.about.formula.pooled for system in run.summary.systems):
        write_submissions(run, target, done)
    run.check_current()
    return done


def write_submissions(run: Run, target: Path, done: Export) -> None:
    for result in filter(submission.dimensions_of, results_of(run)):
        if obstacle := submission.obstacle(result):
            done.warnings.append(f"{result.name} has no archive for the leaderboard, since {obstacle}.")
            continue
        name = f"{file_stem(result.name)}-evaluation_results.zip"
        publish(target / name, submission.archive(result))
        done.tables.append(f"{name} (of {result.items} prompts)")
        if departures := result.dataset.headline.departures:
            done.warnings.append(" ".join([f"Do not submit {name}, which departs from the protocol.", *departures]))


def copy_videos(run: Run, answers: list[dict[str, Any]], several: bool, target: Path, done: Export) -> None:
    """Copies each video to its place in the layout. With links, a tool that edited one would damage the store."""
    pattern = layouts.pattern_of(done.layout)
    apart = several and not ("{attempt}" in pattern or "{digest" in pattern)
    claims: dict[Path, dict[str, dict[str, Any]]] = defaultdict(dict)
    for answer, path in places(run, answers, pattern, apart, done.left_out):
        claims[path][answer["sha256"]] = answer
    spellings: dict[str, Path] = {}
    for path, clips in claims.items():
        answer, *others = clips.values()
        if others:
            done.left_out.append(f"{' and '.join(map(called, [answer, *others]))} would share the name {path}")
        elif (target / path).exists():
            done.left_out.append(f"{called(answer)}: this file system takes {path} for a name that is in use")
        elif not (run.folder / answer["video"]).is_file():
            done.left_out.append(f"{called(answer)}: {run.folder / answer['video']} is gone")
        elif content_digest(run.folder / answer["video"]) != answer["sha256"]:
            done.left_out.append(f"{called(answer)}: {run.folder / answer['video']} is not the clip that was scored")
        else:
            other = spellings.setdefault(str(path).casefold(), path)
            if other != path:
                done.warnings.append(f"{other} and {path} differ only in case, and would collide on macOS or Windows.")
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(run.folder / answer["video"], target / path)
            done.videos += 1
    if {path.suffix for path in claims} - {".mp4"}:
        done.warnings.append("Some files are not MP4, which the benchmark's tools may pass over. Convert them.")


def places(
    run: Run, answers: list[dict[str, Any]], pattern: str, apart: bool, left_out: list[str]
) -> Iterator[tuple[Any, Path]]:
    items: dict[tuple[str, str], Item] = {}
    for row in run.rows("items"):
        inputs = Inputs(prompt=row["inputs"]["prompt"])
        item = Item(id=row["id"], inputs=inputs, criteria=(), tags=row["tags"], number=row.get("number"))
        items |= {(system, item.id): item for system in row["systems"]}
    for answer in answers:
        if "video" not in answer:
            if not answer.get("scores_only"):
                left_out.append(f"{called(answer)} has no video: {answer['reason']}")
            continue
        model = model_name(answer["system"], answer["attempt"], apart)
        item = items[answer["system"], answer["item"]]
        names = layouts.names(pattern, item, answer["attempt"], model, answer["sha256"])
        if not names:
            raise InputError(f"The items of {run.folder} lack what the layout {pattern} names them by. Choose another.")
        for *folders, stem in names:
            top_folder = "videos" if "{model}" in pattern else model
            parts = [top_folder, *folders, stem + Path(answer["video"]).suffix]
            if all(map(is_legal, parts)):
                yield answer, Path(*parts)
            else:
                left_out.append(f"{called(answer)}: {stem[:60]!r} has a slash, or is too long for a file's name")


def model_name(system: str, attempt: int, apart: bool) -> str:
    """Where a format knows no attempts, each of several is a model of its own."""
    name = f"{system}-attempt{attempt}" if apart else system
    return name if is_legal(f"{name}.webm") and is_legal(name) else file_stem(name)


def is_legal(name: str) -> bool:
    return name not in ("", ".", "..") and not {"/", "\0"} & set(name) and len(os.fsencode(name)) <= LONGEST_NAME


def called(answer: dict[str, Any]) -> str:
    return f"{answer['system']}, item {answer['item']}, attempt {answer['attempt']}"


def score_tables(run: Run, several_attempts: bool) -> dict[str, list[dict[str, Any]]]:
    """The rows of Sci-VBench's three score files, by file name."""
    rows: dict[tuple[str, str, str, int], dict[str, Any]] = {}
    order = {}
    for score in run.rows("scores"):
        name = score["criterion"]
        kind = score.get("by", "judge") if name in DIMENSIONS else "vt"
        if score["status"] == "missing" or score["item"] == MEANS or name not in (*DIMENSIONS, *VT_PARTS, VT):
            continue
        model = score.get("model") or model_name(score["system"], score["attempt"], several_attempts)
        key = (kind, model, score["item"], score["round"])
        row = rows.setdefault(key, {"video_id": score["item"], "model": model})
        if kind == "judge":
            row["round"] = score["round"] + 1
        row[name] = score["value"]
        order[key] = score.get("row", 0)  # where it was imported
    tables = defaultdict(list)
    for key in sorted(rows, key=lambda key: order[key]):
        kind, row = key[0], rows[key]
        parts: list[Any] = [row.get(name) for name in VT_PARTS]
        if VT not in row and None not in parts:
            row[VT] = sum(parts) / len(parts)
        tables[f"{kind}_scores.jsonl"].append(row)
    return tables
