"""One call of a tracker's `send`, in a process of its own.

A client there can hang, crash or ask for a login without harm, and it cannot see a trainer's active run.
"""

import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import parse_qsl, unquote

from aliquot.launch.trackers.base import CurvePoint
from aliquot.launch.trackers.settings import Tracking
from aliquot.models.workers.child import tethered
from aliquot.runner import user_code
from aliquot.runner.calls import Record
from aliquot.runner.registry import registered
from aliquot.runner.user_code.snapshots import Snapshot

FAILED = "The delivery failed: "
SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)(_|$)", re.IGNORECASE)
SHORTEST_SECRET = 4  # what is shorter is a switch, such as HF_HUB_DISABLE_IMPLICIT_TOKEN=1
LOGIN = re.compile(r"(?<=://)[^\s/]\S*(?=@)")
QUERY = re.compile(r"(?<=\?)[^\s'\"]+=[^\s'\"]*")


class Delivery(Record):
    tracker: str
    tracking: Tracking
    out: Path
    run_id: str
    points: list[CurvePoint]
    newest: list[CurvePoint]
    plugins: list[Snapshot]


def deliver(delivery: Delivery, log: Path) -> str | None:
    """Returns why it failed. What the client printed goes to `log`, without keys."""
    read_end, write_end = os.pipe()
    with tempfile.TemporaryFile() as printed, os.fdopen(write_end, "wb"), os.fdopen(read_end, "rb"):
        process = subprocess.Popen(
            tethered([sys.executable, "-P", "-u", "-m", __name__], read_end),
            stdin=subprocess.PIPE,
            stdout=printed,
            stderr=printed,
            pass_fds=[read_end],
            start_new_session=True,
        )
        try:
            process.communicate(delivery.model_dump_json().encode(), delivery.tracking.timeout)
            cause = f"it ended with status {process.returncode}" if process.returncode else None
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            cause = f"it did not finish in {delivery.tracking.timeout:g} s (tracking.timeout)"
        printed.seek(0)
        text = without_secrets(printed.read().decode(errors="replace"), os.environ)
    with log.open("a", encoding="utf-8") as file:
        file.write(text)
    said = re.findall(f"{FAILED}(.*)", text)
    return said[-1][:300].rstrip(". ") if cause and said else cause


def without_secrets(text: str, environment: Mapping[str, str]) -> str:
    """Clients quote their addresses in errors, whole or in parts."""
    secrets = {value for name, value in environment.items() if SECRET_NAME.search(name)}
    for uri in (value for value in environment.values() if "://" in value):
        secrets |= {login.partition(":")[2] or login for login in LOGIN.findall(uri)}
        pairs = parse_qsl(uri.partition("?")[2])
        secrets |= {value for name, value in pairs if SECRET_NAME.search(name)}
    secrets |= set(map(unquote, secrets))
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, "[key]")
    return QUERY.sub("[query]", LOGIN.sub("[key]", text))


def main() -> None:
    delivery = Delivery.model_validate_json(sys.stdin.buffer.read())
    try:
        for plugin in delivery.plugins:
            user_code.load_module(plugin)
        tracker = registered("tracker")[delivery.tracker](delivery.tracking, delivery.out, delivery.run_id)
        tracker.send(delivery.points, delivery.newest)
    except Exception as error:
        print(f"{FAILED}{type(error).__name__}: {error}", file=sys.stderr)
        raise


if __name__ == "__main__":
    main()
