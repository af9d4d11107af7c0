"""What the page needs to show one prompt's clips across the steps of training."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from aliquot.analysis.reports import wording
from aliquot.analysis.reports.gallery import FOLDER
from aliquot.analysis.runs.summary import Summary
from aliquot.runner.store import writing

ANSWERS_TO_A_FILE = 1000  # the first so many are in the page itself


def across_steps(summary: Summary, items: Sequence[dict[str, Any]], into: Path) -> dict[str, Any]:
    """`items` are the gallery's. The answers to later prompts are written to files, which are read on demand."""
    rows = list(rows_of(summary))
    shown = {each["system"] for row in rows for each in row["systems"]}
    scores = {system.name: system.about.by_item for system in summary.systems if system.name in shown}
    prompts: list[dict[str, str]] = []
    files: dict[int, dict[int, Any]] = defaultdict(dict)
    count = 0
    for item in (item for item in items if shown.intersection(item["systems"])):
        attempts = defaultdict(list)
        for answer in sorted(item["answers"], key=lambda answer: answer["attempt"]):
            attempts[answer["system"]].append(answer)
        systems = {
            name: [clip(answer, scores[name].get(item["id"]), len(own)) for answer in own]
            for name, own in attempts.items()
            if name in shown
        }
        questions = {criterion["id"]: criterion["question"] for criterion in item["criteria"]}
        number = count // ANSWERS_TO_A_FILE
        files[number][len(prompts)] = {"questions": questions, "systems": systems}
        prompts.append({"id": item["id"], "text": item["inputs"]["prompt"], "file": file_name(number)})
        count += sum(map(len, systems.values()))
    inline = files.pop(0, {})
    with writing(into / FOLDER):
        for number, answers in files.items():
            (into / FOLDER).mkdir(exist_ok=True)
            (into / file_name(number)).write_text(f"addStepAnswers({json.dumps(answers)})")
    return {"rows": rows, "prompts": prompts, "answers": inline}


def file_name(number: int) -> str:
    return f"{FOLDER}/item-steps-{number}.js"  # which the gallery's pattern covers, so old ones are cleared away


def rows_of(summary: Summary) -> Iterator[dict[str, Any]]:
    for training in summary.training:
        where = f", by {training.judge}" if len(summary.training) > 1 else ""
        for series in training.series:
            systems = [{"system": point.system, "label": f"Step {point.step}"} for point in series.points]
            yield {"label": series.label + where, "systems": systems, "is_series": True}
        if systems := [{"system": point.system, "label": point.system} for point in training.references]:
            yield {"label": f"For reference{where}", "systems": systems, "is_series": False}


def clip(answer: dict[str, Any], score: float | None, attempts: int) -> dict[str, Any]:
    """`score` is the prompt's. Under a total no prompt has one, so the clip's own grades stand for it."""
    verdicts = answer["verdicts"]
    found: dict[str, Any] = {}
    found["verdicts"] = {name: (grades, reasons) for name, (grades, reasons, _, _) in verdicts.items()}
    if score is not None:
        found["score"] = wording.number(score) + (f", mean of {attempts}" if attempts > 1 else "")
    amiss = [flag.flag for flag in answer["flags"]]
    if answer["status"] != "answered":
        amiss.append(f"{answer['status']}: {answer['reason']}")
    elif any(grades != "excluded" and has_gap for grades, _, _, has_gap in verdicts.values()):
        amiss.append("has gaps")
    elif score is None:
        found["score"] = ", ".join(grades for grades, *_ in verdicts.values())
    if amiss:
        found["amiss"] = "; ".join(amiss)
    if "video" in answer:
        return found | {"video": quote(answer["video"]), "shape": f"{answer.get('width')} / {answer.get('height')}"}
    return found | {"text": answer.get("final")}
