"""Train the miniature WanPipeline on rendered scenes: python -m aliquot.models.miniature.train FOLDER

Text-to-video never encodes pixels, so the latents are fixed by hand (`to_latents`), and the decoder and the
transformer learn them independently. With --transformer-only, it stands in for a lab's trainer: a new transformer
learns over the shipped VAE and text encoder, and is saved as FOLDER/checkpoint-N/transformer along the way.
"""

import argparse
import random
import shutil
import string
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from diffusers import AutoencoderKLWan, UniPCMultistepScheduler, WanPipeline, WanTransformer3DModel
from transformers import T5Tokenizer, UMT5Config, UMT5EncoderModel

from aliquot.models.miniature.scenes import BACKGROUND, FRAMES, SCENES, render

SHIPPED = Path(__file__).with_name("weights")
SAVE_EVERY = 100
TOKENS = 16
SHIFT = 3.0
# Opponent colours: from plain RGB latents the decoder learns brightness and stays grey.
LATENT_COLOURS = torch.tensor([[-0.6, -0.6, -0.6], [1.2, -1.2, 0.0], [-0.6, -0.6, 1.2]])

AfterStep = Callable[[int, float], None]  # given the steps so far, and the last one's loss


def to_latents(clips: torch.Tensor) -> torch.Tensor:
    """Four channels for each 8x8 patch of a frame, and four frames to a latent frame, as in Wan."""
    contrast = clips - (torch.tensor(BACKGROUND) * 2 - 1).view(1, 3, 1, 1, 1)
    colours = torch.einsum("oc,bcthw->bothw", LATENT_COLOURS, contrast)
    planes = F.avg_pool3d(torch.cat([colours, colours[:, :1]], dim=1), (1, 8, 8))
    planes = torch.cat([planes[:, :, :1].expand(-1, -1, 3, -1, -1), planes], dim=2)
    return planes.unflatten(2, (-1, 4)).transpose(2, 3).flatten(1, 2)


def build() -> Any:
    torch.manual_seed(0)
    words = sorted({word for scene in SCENES for word in scene.prompt.rstrip(".").split()})
    vocabulary = [("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0)]
    vocabulary += [("▁" + word, -1.0) for word in words]
    vocabulary += [(letter, -9.0) for letter in "▁.," + string.ascii_letters]
    text = UMT5Config(
        vocab_size=len(vocabulary), d_model=32, d_kv=8, d_ff=32, num_layers=1, num_heads=2, dropout_rate=0.0
    )
    return WanPipeline(
        tokenizer=T5Tokenizer(vocab=vocabulary, extra_ids=0),
        text_encoder=UMT5EncoderModel(text).eval(),
        vae=AutoencoderKLWan(
            base_dim=3,
            decoder_base_dim=16,
            dim_mult=[1, 2, 2, 3],
            num_res_blocks=1,
            latents_mean=[0.0] * 16,
            latents_std=[1.0] * 16,
        ),
        scheduler=UniPCMultistepScheduler(prediction_type="flow_prediction", use_flow_sigmas=True, flow_shift=SHIFT),
        transformer=WanTransformer3DModel(
            num_attention_heads=4, attention_head_dim=32, text_dim=32, freq_dim=64, ffn_dim=256, num_layers=3
        ),
    )


def fit(
    name: str,
    weights: Iterable[Any],
    loss_at: Callable[[float], torch.Tensor],
    steps: int,
    rate: float,
    after_step: AfterStep | None = None,
) -> None:
    random.seed(0)
    torch.manual_seed(0)
    weights = list(weights)
    optimiser = torch.optim.AdamW(weights, rate, betas=(0.9, 0.98), weight_decay=0.0)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rate, total_steps=steps, pct_start=0.05, cycle_momentum=False
    )
    for step in range(steps):
        loss = loss_at(step / steps)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimiser.step()
        schedule.step()
        if step % 100 == 0:
            print(f"{name} {step}/{steps}: loss {loss.item():.4f}", flush=True)
        if after_step:
            after_step(step + 1, loss.item())


def decode_unclamped(vae: Any, latents: torch.Tensor) -> torch.Tensor:
    """`vae.decode` without its clamp, which would cut the gradient of saturated colours."""
    vae.clear_cache()
    chunks = vae.post_quant_conv(latents).split(1, dim=2)
    return torch.cat(
        [vae.decoder(x, feat_cache=vae._feat_map, feat_idx=[0], first_chunk=i == 0) for i, x in enumerate(chunks)],
        dim=2,
    )


def train_decoder(vae: Any, steps: int) -> None:
    def loss_at(progress: float) -> torch.Tensor:
        # Short clips teach colour and edges cheaply; whole ones then settle the later frames.
        frames, batch = (5, 3) if progress < 0.6 else (FRAMES, 2)
        scenes = random.choices(SCENES, k=batch)
        clips = torch.stack([render(scene, frames, random.randint(0, FRAMES - frames)) for scene in scenes])
        latents = to_latents(clips)
        error = decode_unclamped(vae, latents + 0.04 * torch.randn_like(latents)) - clips
        chroma = error - error.mean(dim=1, keepdim=True)
        return error.square().mean() + 2 * chroma.square().mean() + 0.1 * error.abs().mean()

    fit("decoder", [*vae.post_quant_conv.parameters(), *vae.decoder.parameters()], loss_at, steps, 1.5e-3)


def train_transformer(pipe: Any, steps: int, after_step: AfterStep | None = None) -> None:
    with torch.no_grad():
        prompts = [scene.prompt for scene in SCENES] + [""]
        embeddings, _ = pipe.encode_prompt(prompts, do_classifier_free_guidance=False, max_sequence_length=TOKENS)
    labels = torch.arange(len(SCENES)).repeat(100)
    latents = torch.cat([to_latents(render(SCENES[label])[None]) for label in labels.tolist()])

    def loss_at(_: float) -> torch.Tensor:
        rows = torch.randint(len(labels), (24,))
        clean, noise = latents[rows], torch.randn_like(latents[rows])
        # One prompt in ten is empty, so that classifier-free guidance works.
        text = embeddings[torch.where(torch.rand(len(rows)) < 0.1, len(SCENES), labels[rows])]
        uniform = torch.rand(len(rows))
        sigma = SHIFT * uniform / (1 + (SHIFT - 1) * uniform)
        noisy = torch.lerp(clean, noise, sigma.view(-1, 1, 1, 1, 1))
        return F.mse_loss(pipe.transformer(noisy, sigma * 1000, text).sample, noise - clean)

    fit("transformer", pipe.transformer.parameters(), loss_at, steps, 2e-3, after_step)


def train_everything(options: argparse.Namespace) -> None:
    pipe = build()
    train_decoder(pipe.vae, options.decoder_steps)
    train_transformer(pipe, options.transformer_steps)
    pipe.to(torch.float16).save_pretrained(options.folder)


def train_with_checkpoints(options: argparse.Namespace) -> None:
    pipe = WanPipeline.from_pretrained(SHIPPED, transformer=build().transformer, dtype=torch.float32)
    saved: list[Path] = []

    def after_step(step: int, loss: float) -> None:
        if writer:
            writer.add_scalar("train/loss", loss, step)
        if step % (options.save_every or SAVE_EVERY) == 0 or step == options.transformer_steps:
            saved.append(options.folder / f"checkpoint-{step}")
            pipe.transformer.save_pretrained(saved[-1] / "transformer")
            print(f"saved {saved[-1]}", flush=True)
        if options.keep and len(saved) > options.keep:
            shutil.rmtree(saved.pop(0))

    with loss_writer(options.tensorboard) if options.tensorboard else nullcontext() as writer:
        train_transformer(pipe, options.transformer_steps, after_step)


def loss_writer(folder: Path) -> Any:
    from torch.utils.tensorboard import SummaryWriter

    return SummaryWriter(str(folder), flush_secs=5)


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("should be at least 1")
    return number


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--decoder-steps", type=int, default=1600)
    parser.add_argument("--transformer-steps", type=int, default=3000)
    parser.add_argument("--transformer-only", action="store_true", help="save checkpoints, and no whole pipeline")
    parser.add_argument("--save-every", type=positive, metavar="STEPS", help=f"default: {SAVE_EVERY}")
    parser.add_argument("--keep", type=positive, metavar="K", help="delete all but the last K checkpoints")
    parser.add_argument("--tensorboard", type=Path, metavar="LOGS", help="the folder to write the loss to")
    options = parser.parse_args(arguments)
    if not options.transformer_only and (options.save_every or options.keep or options.tensorboard):
        parser.error("--save-every, --keep and --tensorboard need --transformer-only")
    if options.transformer_only and any(options.folder.glob("checkpoint-*")):
        parser.error(f"{options.folder} holds another training's checkpoints. Delete them, or choose another folder.")
    if options.tensorboard and not find_spec("tensorboard"):
        parser.error("TensorBoard is not installed. In Aliquot's folder, run: pip install '.[tensorboard]'")
    (train_with_checkpoints if options.transformer_only else train_everything)(options)


if __name__ == "__main__":
    main()
