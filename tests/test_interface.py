"""The public interface. Names may be added here, and none may change."""

import argparse
import inspect

import aliquot
from aliquot.analysis.runs.run_folder import Run
from aliquot.launch.cli import parser
from aliquot.launch.commands.curated import Curated
from aliquot.launch.commands.submit import Submission
from aliquot.launch.planning.plan import Plan
from aliquot.launch.settings.arguments import full_key

JOB = "--config --system --config-dir"
FLAGS = {
    **dict.fromkeys(["demo", "run", "fetch"], JOB),
    "plan": f"{JOB} --json --gpu",
    "submit": f"{JOB} --dry-run",
    "audit": f"{JOB} --answers",
    "status": "",
    "report": "--store --out --export",
    "rate": "--store --items --by --port --attributions --import",
    "agree": "--reference --candidate --cluster --scale --candidate-scale --json",
    "export": "--layout",
    "import": "--items --out",
    "store": "--delete --hours",
    **dict.fromkeys(["curate", "list"], "--config-dir"),
    "doctor": "--config-dir --gpu-test --shape --timeout",
}
FUNCTIONS = {
    **dict.fromkeys(["run", "plan"], "settings config_dir config"),
    "submit": "settings config_dir config dry_run",
    "audit": "settings config_dir config answers",
    "report": "folders out export",
    "agree": "table reference candidate cluster",
    "curate": "settings config_dir",
    "demo": "settings",
}
KEYS = """benchmark benchmark.path model model.url model.name model.path judge tools curation curation.path attempts
rounds seed limit shard missing store out cluster budget race fallback rewriter attributor resolution generation.steps
generation.guidance generation.shift generation.frames generation.fps generation.height generation.width"""
RESULTS = {
    Run: "folder summary",
    Plan: "systems models calls usd gpu_hours disk_gb notes",
    Submission: "folder scripts ids logs",
    Curated: "folder candidates calls",
}


def commands():
    [found] = (action.choices for action in parser()._actions if isinstance(action, argparse._SubParsersAction))
    return found


def test_commands_and_flags():
    for name, flags in FLAGS.items():
        assert set(flags.split()) <= commands()[name]._option_string_actions.keys(), name


def test_functions_results_and_keys():
    assert set(aliquot.__all__) >= {*FUNCTIONS, "InputError", "RunError"}
    for name, parameters in FUNCTIONS.items():
        found, pinned = inspect.signature(getattr(aliquot, name)).parameters, parameters.split()
        assert list(found)[: len(pinned)] == pinned
        later = [each for each in list(found.values())[len(pinned) :] if each.kind is not each.VAR_KEYWORD]
        assert all(each.default is not each.empty for each in later)
    for kind, fields in RESULTS.items():
        assert set(fields.split()) <= kind.__annotations__.keys()
    assert all(full_key(key).endswith(key) for key in KEYS.split())
