"""MLflow, through its client alone: `start_run` would end a trainer's run when this process exits."""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from aliquot.launch.trackers.base import CurvePoint, Tracker
from aliquot.launch.trackers.settings import Tracking
from aliquot.runner.registry import register

TAG = "aliquot.id"  # by which our own run is found again


@register("tracker", "mlflow")
class MLflow(Tracker):
    needs = ("mlflow",)
    install = "In Aliquot's folder, run: pip install '.[mlflow]'"

    @classmethod
    def destination(cls, tracking: Tracking) -> Any:
        uri = tracking.mlflow_uri or os.environ.get("MLFLOW_TRACKING_URI") or str(Path.cwd())
        return [uri, tracking.mlflow_run or experiment_of(tracking)]

    def send(self, points: Sequence[CurvePoint], newest: Sequence[CurvePoint]) -> None:
        from mlflow import MlflowClient

        client = MlflowClient(self.tracking.mlflow_uri)
        run = self.tracking.mlflow_run or self._own_run(client)
        client.log_batch(run, metrics=unlogged(client, run, points), synchronous=True)
        if not self.tracking.mlflow_run:
            client.set_terminated(run)
        for point in points:
            for tag, clip in point.clips.items():
                client.log_artifact(run, str(clip.path), f"{point.key(tag).rpartition('/')[0]}/step-{point.step:07}")

    def _own_run(self, client: Any) -> str:
        name = experiment_of(self.tracking)
        found = client.get_experiment_by_name(name)
        experiment = found.experiment_id if found else client.create_experiment(name)
        earlier = client.search_runs([experiment], f"tags.`{TAG}` = '{self.run_id}'")
        run = earlier[0] if earlier else client.create_run(experiment, tags={TAG: self.run_id}, run_name=self.out.name)
        return str(run.info.run_id)


def experiment_of(tracking: Tracking) -> str:
    return tracking.mlflow_experiment or os.environ.get("MLFLOW_EXPERIMENT_NAME") or "aliquot"


def unlogged(client: Any, run: str, points: Sequence[CurvePoint]) -> list[Any]:
    """A delivery whose clips failed is made again, and MLflow would keep each of its numbers twice."""
    from mlflow.entities import Metric

    now = round(1000 * time.time())
    metrics = [Metric(p.key(tag), value, now, p.step) for p in points for tag, value in p.numbers.items()]
    logged = {
        (key, earlier.step): earlier.value
        for key in client.get_run(run).data.metrics.keys() & {metric.key for metric in metrics}
        for earlier in sorted(client.get_metric_history(run, key), key=lambda earlier: earlier.timestamp)
    }
    return [metric for metric in metrics if logged.get((metric.key, metric.step)) != metric.value]
