import json
import math
import re
import runpy
import signal
import socket
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import numpy as np
import pytest

from aliquot import InputError, RunError, Scorer
from aliquot.launch.scoring.server import serve
from tests.tools.jobs import Job
from tests.tools.mock_endpoint import MockEndpoint, by_pixels
from tests.tools.scoring import PROMPTS, noise, save_lossless

pytestmark = pytest.mark.slow
EXAMPLE = Path(__file__).parents[2] / "examples" / "flow_grpo_reward.py"


@contextmanager
def serving(*arguments, token=""):
    with Job("serve", "benchmark=video", *arguments, environment={"ALIQUOT_TOKEN": token}) as job:
        job.until(lambda: "The token is in" in job.output)
        job.url, job.where = re.search(r"Serving at (\S+)\nThe token is in (.+)", job.output).groups()
        yield job
        job.process.send_signal(signal.SIGTERM)
        job.finish()


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with MockEndpoint() as judge, pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("serve"))
        with serving(*judge.settings(), "judge.serving.retries=0", "--max-mb=2") as job:
            job.judge, job.token, job._log = judge, Path(job.where).read_text().strip(), job._log.absolute()
            patch.undo()
            yield job
        assert job.token not in job.output and "Traceback" not in job.output
        assert [*folder.iterdir()] == [job._log] and not Path(job.where).exists()


@pytest.fixture
def server(started):
    started.judge.respond, started.judge.asked = by_pixels, []
    return started


@pytest.fixture
def client(server):
    with Scorer.connect(server.url, token_file=server.where) as connected:
        yield connected


def post(server, header, data=b"", **headers):
    body = (header if isinstance(header, bytes) else json.dumps(header).encode() + b"\n") + data
    headers = {"Authorization": f"Bearer {server.token}"} | headers
    return httpx.post(f"{server.url}/v1/reward", content=body, headers=headers, trust_env=False, timeout=60)


def test_a_client_gets_what_a_scorer_gives(server, client):
    videos = noise()
    save_lossless(videos[1], "clip.mp4")
    server.judge.respond = lambda asked: (500, "broken") if "flame" in asked.text else by_pixels(asked)
    with Scorer("benchmark=video", *server.judge.settings(), "judge.serving.retries=0") as scorer:
        expected = scorer.reward(videos, PROMPTS, fps=8)
        columns = {"criteria": np.array(["Is it red?"] * 3), "id": np.arange(3)}
        assert client.score(videos, PROMPTS, 8, **columns).equals(scorer.score(videos, PROMPTS, 8, **columns))
    assert list(np.isnan(expected)) == [False, False, True]
    assert np.array_equal(client.reward([videos[0], "clip.mp4", videos[2]], PROMPTS, fps=8), expected, equal_nan=True)
    with pytest.raises(InputError, match="not read: colour"):
        client.reward(videos, PROMPTS, fps=8, colour=PROMPTS)
    server.judge.respond = lambda _: (401, "Incorrect API key")
    with pytest.raises(RunError, match="HTTP 401"):
        client.reward(videos, PROMPTS, fps=8)


def test_the_ranks_calls_are_at_the_judge_together(server, client):
    ranks = 16  # the endpoint's concurrency, and more than the threads of asyncio's executor
    batches = [noise(1, seed=seed) for seed in range(ranks)]
    together = threading.Barrier(ranks, timeout=30)

    def ask(videos):
        return client.reward(videos, ["A ball"], fps=8, criteria=[[{"question": "How?", "scale": [0, 100]}]])

    alone = list(map(ask, batches))
    server.judge.respond = lambda asked: (together.wait(), by_pixels(asked))[1]
    with ThreadPoolExecutor(ranks) as threads:
        assert list(threads.map(ask, batches)) == alone


def test_it_is_on_loopback_and_needs_its_token(server, monkeypatch):
    assert urlsplit(server.url).hostname == "127.0.0.1"
    assert stat.S_IMODE(Path(server.where).stat().st_mode) == 0o600
    for wrong in ("", "Bearer", f"Bearer {server.token}x", "Bearer é".encode()):
        assert post(server, {"videos": [], "prompts": []}, Authorization=wrong).status_code == 401
    assert post(server, {"videos": [], "prompts": []}).json() == {"clips": []}
    with pytest.raises(InputError, match="token is wrong"):
        Scorer.connect(server.url, token="another")
    monkeypatch.delenv("ALIQUOT_TOKEN", raising=False)
    with pytest.raises(InputError, match="Export ALIQUOT_TOKEN"):
        Scorer.connect(server.url)


def test_a_large_request_is_refused_before_its_body_is_sent(server, client):
    malformed = f"Authorization : {server.token}"  # which the fixture looks for in the output
    for framing, status in (
        ("Content-Length: 2000001", b"413"),
        ("Transfer-Encoding: chunked", b"411"),
        (malformed, b"400"),
    ):
        with socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=60) as line:
            head = f"POST /v1/reward HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {server.token}\r\n{framing}\r\n\r\n"
            line.sendall(head.encode())
            assert line.recv(100).split()[1] == status
    with pytest.raises(InputError, match="the server takes 2"):
        client.reward(noise(3, 9, 256, 256), PROMPTS, fps=8)


def test_a_malformed_request_is_refused_and_none_can_name_a_file(server):
    save_lossless(noise()[0], path := Path("clip.mp4").absolute())
    one = {"videos": [{"shape": [1, 2, 2, 3]}], "prompts": ["A ball"], "fps": 8}
    for header, data in [
        (b"\x80no JSON", b""),
        (one, bytes(11)),
        (one, bytes(13)),
        (one | {"videos": [{"shape": [1, 3, 2, 2]}]}, bytes(12)),
        (one | {"videos": [{"shape": [-1, -2, 2, 3]}]}, bytes(12)),
        (one | {"prompts": []}, bytes(12)),
        (one | {"videos": [str(path)]}, b""),
        (one | {"videos": [{"size": 0, "path": str(path)}]}, b""),
        (one | {"videos": [{"size": 1, "suffix": "/../x"}]}, b"x"),
        (one | {"columns": {"first_frame": [str(path)]}}, bytes(12)),
    ]:
        reply = post(server, header, data)
        assert reply.status_code == 400 and reply.json()["error"], header
    playlist = f"ffconcat version 1.0\nfile {path}\n".encode()
    [clip] = post(server, one | {"videos": [{"size": len(playlist)}]}, playlist).json()["clips"]
    assert clip["reward"] is None and not server.judge.asked
    [clip] = post(server, one | {"videos": [{"size": path.stat().st_size}]}, path.read_bytes()).json()["clips"]
    assert clip["reward"] == sum(grade["value"] for grade in clip["grades"]) / 2


def test_a_port_that_is_taken_is_refused_before_anything_loads(server):
    with pytest.raises(InputError, match="Cannot listen"):
        serve([], None, [], "127.0.0.1", urlsplit(server.url).port, 1)


def test_the_token_may_come_from_the_environment():
    with serving("metrics=temporal_flickering", token="my-own") as job, Scorer.connect(job.url, "my-own") as client:
        assert client.reward(np.zeros((1, 2, 8, 8, 3), np.uint8), ["Night"], fps=8) == [1]
        assert job.where == "ALIQUOT_TOKEN" and "my-own" not in job.output


def test_the_reward_for_flow_grpo(server, client, monkeypatch):
    import torch

    monkeypatch.setenv("ALIQUOT_URL", server.url), monkeypatch.setenv("ALIQUOT_TOKEN", server.token)
    reward = runpy.run_path(str(EXAMPLE))["aliquot_score"]("cpu")
    videos, prompts = noise(4), ["A ball", "A ball", "A ball", "A cube"]
    metadata = [{}, {"other": 1}, {"reference": "unlucky"}, {}]
    images = torch.from_numpy(videos).permute(0, 1, 4, 2, 3) / 255
    first, second, _, last = client.reward(videos, prompts, fps=16)
    server.judge.respond = lambda asked: (500, "broken") if "unlucky" in asked.text else by_pixels(asked)
    assert reward(images, prompts, metadata) == ([first, second, (first + second) / 2, last], {})
    assert not math.isnan(first + second + last)
