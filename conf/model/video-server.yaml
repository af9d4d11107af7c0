# A /v1/videos server: SGLang or vLLM-Omni. docs/video-servers.md describes it.
defaults: [base/video@_here_, _self_]
backend: video-server
url: null       # of a running server; without one, a server is started for each replica
engine: null    # sglang or vllm-omni; a running server says which it is
like: null      # one of Wan's presets, whose weights and settings it takes
weights: null   # a folder or hub id; a running server must have the same
base: null      # the hub id of the model that those were trained from, where their name does not show it
revision: main  # at a url, any label; change it when the server changes in a way that it does not report
engine_args: []  # further arguments of a server that is started
settings: []    # for a model other than Wan: those that it honours, beyond steps, frames, fps, height and width
first_frame: never  # or optional, or required
generation: {width: 832, height: 480, frames: 81, fps: 16, steps: 50}
shapes: {frame_step: 1, size_multiple: 2}
serving:
  patience: 120       # seconds for which a server may be out of reach
  api_key_env: null   # the name of the variable that holds its key
  started_with: {shift: null, tiling: null}  # of a server at a url, which does not report them
  usd_per_clip: null
  gpus: 1             # that share one clip
  executable: null    # the engine's program, in its own environment
  startup_timeout: 1800
