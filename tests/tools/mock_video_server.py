"""A `/v1/videos` server that behaves as SGLang 1.0.1 or vLLM-Omni 0.30.0 does with Wan, by their source.

Each job's `used` holds what the pipeline would really have used. Its prompt may name a fault.
SGLang: multimodal_gen/runtime/entrypoints/{http_server,openai/video_api}.py and runtime/pipelines/wan_pipeline.py.
vLLM-Omni: entrypoints/openai/{api_server,serving_video,video/generation/helpers}.py and diffusion/models/wan2_2/.
"""

import argparse
import io
import json
import os
import sys
import threading
import time
import uuid
from collections import Counter
from email import policy
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
from PIL import Image

from tests.tools import clips

WAN = "Wan-AI/Wan2.1-T2V-1.3B-Diffusers"
VERSIONS = {"sglang": "1.0.1", "vllm-omni": "0.30.0"}
NUMBERS = dict.fromkeys(["num_frames", "seed", "num_inference_steps", "output_compression"], int)
NUMBERS |= dict.fromkeys(["guidance_scale", "guidance_scale_2", "flow_shift", "boundary_ratio"], float)


class Refused(Exception):
    pass


class MockVideoServer(ThreadingHTTPServer):
    def __init__(self, engine, model=WAN, port=0, key=None, shift=None, tiling=None, folder=None):
        super().__init__(("127.0.0.1", port), Handler)
        self.engine, self.model, self.version, self.key = engine, model, VERSIONS[engine], key
        self.is_sglang = engine == "sglang"
        self.shift, self.folder = shift, folder
        self.tiling = self.is_sglang if tiling is None else tiling
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.jobs, self.used, self.seen = {}, [], Counter()
        self.is_held = False  # jobs do not finish
        self.is_down = False  # it hangs up on everyone
        self.hidden = ()  # paths that a proxy keeps back
        self.on_submit = lambda used: None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, address)

    def facts(self, path):
        card = {"id": self.model, "object": "model", "root": self.model}
        if self.is_sglang:
            pipeline = "WanDMDPipeline" if "FastWan" in self.model or "TurboWan" in self.model else "WanPipeline"
            card |= {"pipeline_name": pipeline, "dit_precision": "bf16", "vae_precision": "fp32"}
            info = {"model_path": self.model, "served_model_name": self.model, "tp_size": 1, "version": self.version}
            own = {"/server_info": info, "/health": {"status": "ok"}}
        else:
            own = {"/version": {"version": self.version}, "/health": {"status": "healthy"}}
        return (own | {"/v1/models": {"object": "list", "data": [card]}}).get(path)

    def resolve(self, form):
        """Unknown fields are accepted by both."""
        if not form.get("prompt"):
            raise Refused(400, "prompt is required")
        try:
            kinds = NUMBERS | {"fps": int if self.is_sglang else float}
            form = form | {name: kind(form[name]) for name, kind in kinds.items() if form.get(name)}
        except ValueError as error:
            raise Refused(422 if self.is_sglang else 400, str(error)) from None
        width, height = (int(side) // 16 * 16 for side in form.get("size", "832x480").split("x"))
        has_two_experts = "A14B" in self.model
        used = {
            "prompt": form["prompt"],
            "seed": form.get("seed", 42),
            "size": (width, height),
            "fps": form.get("fps", 24),
            "frames": (form.get("num_frames", 96) - 1) // 4 * 4 + 1,
            "steps": 3 if "FastWan" in self.model else form.get("num_inference_steps", 50),
            "guidance_2": form.get("guidance_scale_2") if has_two_experts else None,
            "image": Image.open(io.BytesIO(form["input_reference"])).size if "input_reference" in form else None,
            "tiling": self.tiling,
        }
        if "I2V" not in self.model:
            used["image"] = None
        if self.is_sglang:
            return used | {
                "guidance": form.get("guidance_scale", 3.0),
                "negative": form.get("negative_prompt", "Bright tones, overexposed"),
                "shift": self.shift or 3.0,
                "solver": "unipc",
                "noise": form.get("generator_device", "cuda"),
                "crf": int((1 - form.get("output_compression", 50) / 100) * 51),
            }
        return used | {
            "guidance": form.get("guidance_scale", 4.0),
            "negative": form.get("negative_prompt", ""),
            "shift": form.get("flow_shift", self.shift or 5.0),
            "solver": json.loads(form.get("extra_params", "{}")).get("sample_solver", "unipc"),
            "boundary": form.get("boundary_ratio", 0.875),
        }

    def submit(self, form):
        used = self.resolve(form)
        if used["prompt"] == "rejected":
            raise Refused(400, f"no good, {self.key}")
        self.used.append(used)
        self.seen[used["prompt"]] += 1
        self.on_submit(used)
        id = str(uuid.uuid4()) if self.is_sglang else f"video_gen_{uuid.uuid4().hex}"
        record = {"id": id, "object": "video", "model": self.model, "status": "queued", "progress": 0, "error": None}
        if self.is_sglang:
            record["file_path"] = str(Path(self.folder or "/outputs", f"{id}.mp4"))
        if not (used["prompt"] == "forgotten" and self.seen["forgotten"] == 1):
            self.jobs[id] = {"record": record, "used": used, "polls": 0, "downloads": 0}
        return record

    def poll(self, job):
        job["polls"] += 1
        record, prompt = job["record"], job["used"]["prompt"]
        if self.is_held or prompt == "hangs" or job["polls"] == 1:
            return 200, record | {"status": "queued" if self.is_sglang else "in_progress"}
        if prompt == "fails" and self.is_sglang:
            return 200, record | {"status": "failed", "error": {"message": "Video generation failed"}}
        if prompt == "fails":  # with any status that its error has
            return 404, record | {"status": "failed", "error": {"code": 404, "message": "no such adapter"}}
        record |= {"status": "completed", "progress": 100, "inference_time_s": 0.1}
        if self.folder and self.is_sglang:
            Path(self.folder).mkdir(exist_ok=True)
            Path(record["file_path"]).touch()  # and it is never removed
        return 200, record


def render(used):
    (width, height), frames, fps = used["size"], used["frames"], round(used["fps"])
    frames -= 4 if used["prompt"] == "short" else 0
    width += 16 if used["prompt"] == "wide" else 0
    fps += 2 if used["prompt"] == "fast" else 0
    colour = np.random.default_rng(used["seed"]).integers(40, 220, 3)
    return clips.encoded(np.full((frames, height, width, 3), colour, np.uint8), fps)


class Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        server = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if server.is_down:
            return None
        is_guarded = self.path != "/health" if server.is_sglang else self.path.startswith("/v1")
        if server.key and is_guarded and self.headers.get("Authorization") != f"Bearer {server.key}":
            return self.answer(401, {"error": "Unauthorized"})
        try:
            return self.route(body)
        except Refused as refusal:
            status, text = refusal.args
            error = {"detail": text} if server.is_sglang else {"error": {"message": text, "code": status}}
            return self.answer(status, error)

    do_GET = do_POST = do_DELETE = handle_any

    def route(self, body):
        server = self.server
        if (facts := server.facts(self.path)) and self.path not in server.hidden:
            return self.answer(200, facts)
        if (self.command, self.path) == ("POST", "/v1/videos"):
            return self.answer(200, server.submit(self.form(body)))
        id, _, rest = self.path.removeprefix("/v1/videos/").partition("/")
        if (job := server.jobs.get(id)) is None:
            raise Refused(404, "Video not found")
        if self.command == "DELETE":
            del server.jobs[id]
            return self.answer(200, {"id": id} | ({"status": "deleted"} if server.is_sglang else {"deleted": True}))
        return self.download(job) if rest == "content" else self.answer(*server.poll(job))

    def form(self, body):
        kind = self.headers.get("Content-Type", "")
        if not kind.startswith("multipart/form-data"):  # SGLang would read JSON here
            raise Refused(400, "Invalid request body")
        message = BytesParser(policy=policy.HTTP).parsebytes(f"Content-Type: {kind}\r\n\r\n".encode() + body)
        form = {}
        for part in message.iter_parts():
            data = part.get_payload(decode=True)
            form[part.get_param("name", header="content-disposition")] = data if part.get_filename() else data.decode()
        return form

    def download(self, job):
        if job["record"]["status"] != "completed":
            raise Refused(404, "Video output is not available")
        job["downloads"] += 1
        data, prompt = render(job["used"]), job["used"]["prompt"]
        if prompt == "uploaded":
            raise Refused(400, "Video has been uploaded to cloud storage. Please use the cloud URL: signed")
        is_first = job["downloads"] == 1
        if prompt == "damaged" or (prompt == "trimmed" and is_first):
            data = data[:-200]
        if prompt == "stalls" and is_first:
            time.sleep(2)
        self.send(200, "video/mp4", data, len(data) // 2 if prompt == "cut" and is_first else None)

    def answer(self, status, fields):
        self.send(status, "application/json", json.dumps(fields).encode())

    def send(self, status, kind, data, only=None):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data[:only])

    def log_message(self, *_):
        pass


def install(folder, engine, version=None):
    """An environment with the engine's program, which tells of itself in `folder`/log.jsonl. Returns the program."""
    folder = Path(folder).absolute()
    package = folder / f"lib/python3.11/site-packages/{engine.replace('-', '_')}-0.dist-info"
    package.mkdir(parents=True, exist_ok=True)
    (package / "METADATA").write_text(f"Name: {engine}\nVersion: {version or VERSIONS[engine]}\n")
    program = folder / "bin" / engine
    program.parent.mkdir(exist_ok=True)
    program.write_text(
        f"#!{sys.executable}\nimport sys\nsys.path.insert(0, {str(Path(__file__).parents[2])!r})\n"
        f"from tests.tools.mock_video_server import main\nmain({engine!r}, {str(folder / 'log.jsonl')!r})\n"
    )
    program.chmod(0o755)
    return program


def options_of(engine, arguments):
    parser = argparse.ArgumentParser()
    parser.add_argument("command", choices=["serve"])
    for name, kind in {"host": str, "port": int, "num-gpus": int, "flow-shift": float}.items():
        parser.add_argument(f"--{name}", type=kind)
    if engine == "sglang":
        parser.add_argument("--model-path", dest="model", required=True)
        for name in ["model-type", "model-id", "scheduler-port", "master-port", "strict-ports", "vae-tiling", "config"]:
            parser.add_argument(f"--{name}")
        parser.add_argument("--output-path", default="outputs")
        parser.add_argument("--input-save-path")
    else:
        parser.add_argument("model")
        parser.add_argument("--omni", action="store_true", required=True)
        parser.add_argument("--vae-use-tiling", action="store_true")
        parser.add_argument("--usp", "--ulysses-degree", type=int, default=1)
        parser.add_argument("--cfg-parallel-size", type=int, default=1)
    return parser.parse_args(arguments)


def main(engine, log):
    options = options_of(engine, sys.argv[1:])
    if engine == "sglang":
        key = json.loads(Path(options.config).read_text()).get("api_key") if options.config else None
        own = {"tiling": options.vae_tiling and options.vae_tiling == "true", "folder": options.output_path}
    else:
        key, own = os.environ.get("VLLM_API_KEY"), {"tiling": options.vae_use_tiling}
    server = MockVideoServer(engine, options.model, options.port, key, options.flow_shift, **own)

    def tell(used):
        left = len(list(Path(server.folder).glob("*"))) if server.folder else 0
        about = {"pid": os.getpid(), "host": options.host, "key": key, "folder": server.folder, "files_left": left}
        with Path(log).open("a") as file:
            print(json.dumps(used | about), file=file)
        if used["prompt"] == "dies" and Path(log).read_text().count('"dies"') == 1:
            os._exit(1)

    server.on_submit = tell
    server.serve_forever(0.01)
