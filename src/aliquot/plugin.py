"""All that a plugin needs. These names stay where they are, wherever their code moves. See docs/extending.md."""

from aliquot.analysis.runs.results import Result
from aliquot.analysis.sections.base import Overview, Section
from aliquot.answering.base import Wrapper
from aliquot.benchmarks.base import Benchmark, VideoBenchmark, read_items
from aliquot.judges.base import Grading
from aliquot.launch.trackers.base import CurvePoint, Tracker
from aliquot.models.chat.presets import ChatPreset
from aliquot.models.generators.clips import checked_clip, clip_from_frames
from aliquot.models.generators.presets import VideoPreset
from aliquot.models.preset import Preset
from aliquot.models.scorers.function import frames_of
from aliquot.models.scorers.presets import ScorerPreset
from aliquot.models.served import IN_THE_DRIVER, REMOTE, Pins, Placement, ServedPreset
from aliquot.models.setup import Setup
from aliquot.models.weights import WeightsPreset
from aliquot.models.workers.program import Program
from aliquot.models.workers.server import Server, free_port
from aliquot.runner.calls import (
    Chat,
    Clip,
    Completion,
    Generate,
    Measure,
    Measurement,
    Media,
    Message,
    Refusal,
    Reply,
    Request,
    Settings,
    Usage,
)
from aliquot.runner.engine.runtime import Runtime
from aliquot.runner.errors import Gap, InputError, RunError, Transient, Unusable
from aliquot.runner.registry import register
from aliquot.runner.spend import Cost
from aliquot.runner.systems import Grader, Sample, Stage, System
from aliquot.runner.types import (
    Answer,
    Answerer,
    Ask,
    Criterion,
    Dataset,
    Headline,
    Inputs,
    Item,
    Judge,
    Replica,
    Resources,
    Task,
    Verdict,
)
from aliquot.studies.base import Findings, Study
from aliquot.tables.rows import BadRow, Row
from aliquot.tables.source import Source

__all__ = [
    "IN_THE_DRIVER",
    "REMOTE",
    "Answer",
    "Answerer",
    "Ask",
    "BadRow",
    "Benchmark",
    "Chat",
    "ChatPreset",
    "Clip",
    "Completion",
    "Cost",
    "Criterion",
    "CurvePoint",
    "Dataset",
    "Findings",
    "Gap",
    "Generate",
    "Grader",
    "Grading",
    "Headline",
    "InputError",
    "Inputs",
    "Item",
    "Judge",
    "Measure",
    "Measurement",
    "Media",
    "Message",
    "Overview",
    "Pins",
    "Placement",
    "Preset",
    "Program",
    "Refusal",
    "Replica",
    "Reply",
    "Request",
    "Resources",
    "Result",
    "Row",
    "RunError",
    "Runtime",
    "Sample",
    "ScorerPreset",
    "Section",
    "ServedPreset",
    "Server",
    "Settings",
    "Setup",
    "Source",
    "Stage",
    "Study",
    "System",
    "Task",
    "Tracker",
    "Transient",
    "Unusable",
    "Usage",
    "Verdict",
    "VideoBenchmark",
    "VideoPreset",
    "WeightsPreset",
    "Wrapper",
    "checked_clip",
    "clip_from_frames",
    "frames_of",
    "free_port",
    "read_items",
    "register",
]
