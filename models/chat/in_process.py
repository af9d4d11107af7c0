"""A language model, with or without vision, run by transformers, for machines where vLLM cannot run."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import torch
from PIL import Image
from transformers import AutoModelForCausalLM, AutoModelForImageTextToText

from aliquot.models.chat.batching import Line, Ticket
from aliquot.models.chat.drafts import Draft, Grammar
from aliquot.models.chat.local_preset import LocalChatPreset
from aliquot.models.chat.prefix import Prefix, prepare_for_batches
from aliquot.models.chat.processors import load_processor
from aliquot.models.hub import fetch_weights
from aliquot.models.media.frames import Still, stills_of
from aliquot.models.workers.torch_setup import ComputeThread, loading
from aliquot.runner.calls import Chat, Completion, Frames, Picture, Usage
from aliquot.runner.errors import Gap, TooLong
from aliquot.runner.types import Resources

# In one batch. Attention is worked out between all its endings before it is masked, so long ones are faster apart.
MOST_ENDING_TOKENS = 2048


class Opening(NamedTuple):
    """What makes up a prefix."""

    text: str
    stills: list[Still]
    drop: int  # of its last tokens, which the ending spells otherwise


class Prompt(NamedTuple):
    opening: Opening
    ending: list[int]


@dataclass
class Held:
    """The one prefix that is kept."""

    request: Chat  # for which it was computed
    opening: Opening
    prefix: Prefix


class InProcess:
    def __init__(self, preset: LocalChatPreset, resources: Resources) -> None:
        self._preset = preset
        self._sees = preset.supports.images
        self._compute = ComputeThread(resources)
        with loading(preset.weights, resources):
            folder = fetch_weights(preset.weights, preset.revision)
            self.processor = load_processor(folder)
            model_class = AutoModelForImageTextToText if self._sees else AutoModelForCausalLM
            self.model = model_class.from_pretrained(
                folder,
                dtype=getattr(torch, preset.precision),
                device_map="auto" if preset.serving.gpus > 1 else resources.device,
            )
        self._tokenizer = getattr(self.processor, "tokenizer", self.processor)
        ends = self.model.generation_config.eos_token_id
        model_ends = ends if isinstance(ends, list) else [ends]
        self._end_tokens = sorted({*model_ends, self._tokenizer.eos_token_id} - {None})
        self._stills: dict[Frames | Picture, list[Still]] = {}
        self._can_batch = prepare_for_batches(self.model)
        self._held: Held | None = None
        self._line = Line(partial(self._compute.run, self._answer_batch))
        self.description = f"transformers in process on {resources.device}"

    @property
    def notes(self) -> list[str]:
        return self._line.notes

    async def reply(self, request: Chat) -> Completion:
        return await self._line.ask(request)

    async def close(self) -> None:
        self._line.close()
        self.model = self._held = None
        self._compute.stop()

    def render(self, request: Chat) -> tuple[str, list[Still]]:
        """The prompt as text, with a placeholder for each of the stills."""
        media = [part for message in request.messages for part in message.parts if not isinstance(part, str)]
        self._stills = {part: self._stills.get(part) or stills_of(part) for part in media}
        messages = []
        for message in request.messages:
            content = []
            for part in message.parts:
                if isinstance(part, str):
                    content.append({"type": "text", "text": part})
                else:
                    for piece in (piece for still in self._stills[part] for piece in still.with_text):
                        content.append({"type": "text", "text": piece} if isinstance(piece, str) else {"type": "image"})
            messages.append(
                {"role": message.role, "content": content if self._sees else "".join(map(str, message.parts))}
            )
        text = self._tokenizer.apply_chat_template(
            messages, chat_template=self.processor.chat_template, add_generation_prompt=True, tokenize=False
        )
        return text, [still for part in media for still in self._stills[part]]

    @torch.inference_mode()  # type: ignore[untyped-decorator]
    def _answer_batch(self, batch: list[Ticket]) -> None:
        if not (waiting := self._line.waiting()):
            return
        akin = (ticket for ticket in waiting if self._held and begin_alike(ticket.request, self._held.request))
        batch.append(first := next(akin, waiting[0]))
        prompt = self._split(first.request)
        is_new = self._held is None or self._held.opening != prompt.opening
        if is_new:
            self._held = None  # frees the old cache first
            self._held = Held(first.request, prompt.opening, self._prefill(prompt.opening))
        assert self._held is not None
        prefix = self._held.prefix
        self._check_length(prefix.length + len(prompt.ending) + first.request.sampling.max_tokens)
        endings = self._gather(first, prompt, prefix)  # only now, since the others arrive during the prefill
        batch[:] = endings
        drafts = {ticket: self._draft(ticket.request) for ticket in batch}
        try:
            for ticket in self._write(prefix, endings, drafts):
                usage = Usage(
                    prompt_tokens=prefix.length + len(endings[ticket]),
                    cached_tokens=0 if is_new and ticket is first else prefix.length,
                    completion_tokens=len(drafts[ticket].tokens),
                )
                ticket.settle(self._completion(ticket.request, drafts[ticket], prompt.opening.stills, usage))
        except RuntimeError:
            self._held = None  # its cache may have grown to fill the memory
            raise

    def _gather(self, first: Ticket, prompt: Prompt, prefix: Prefix) -> dict[Ticket, list[int]]:
        """The endings of a batch: the first one's, and those of waiting requests with the same prefix."""
        endings = {first: prompt.ending}
        # Probabilities are reported as they are, so not even their rounding may depend on who else was waiting.
        if not self._can_batch or first.request.top_logprobs:
            return endings
        for ticket in self._line.waiting():
            request = ticket.request
            if len(endings) >= self._line.most:
                break
            if ticket is first or request.top_logprobs or not begin_alike(request, first.request):
                continue
            try:
                opening, ending = self._split(request)
                if opening == prompt.opening:
                    self._check_length(prefix.length + len(ending) + request.sampling.max_tokens)
            except Gap as gap:
                ticket.settle(gap)
                continue
            if opening == prompt.opening and sum(map(len, endings.values())) + len(ending) <= MOST_ENDING_TOKENS:
                endings[ticket] = ending
        return endings

    def _write(self, prefix: Prefix, endings: dict[Ticket, list[int]], drafts: dict[Ticket, Draft]) -> Iterator[Ticket]:
        """Gives each ticket as soon as its draft is finished."""
        step, fed = prefix.branch(), endings
        while fed:
            self._compute.check_stop()
            for ticket, logits in zip(fed, step(fed).float().cpu().split(1), strict=True):
                drafts[ticket].extend(logits)
                if drafts[ticket].is_finished:
                    yield ticket
            fed = {ticket: drafts[ticket].tokens[-1:] for ticket in fed if ticket.is_open}

    def _split(self, request: Chat) -> Prompt:
        text, stills = self.render(request)
        if self._sees and text.count(self.processor.image_token) != len(stills):
            raise Gap(f"the text holds {self.processor.image_token}, which this model reserves for images")
        ending = request.messages[-1].parts[-1]
        last = ending if isinstance(ending, str) else stills[-1].caption
        assert last is not None, "a request ends with its question, or with a caption"
        shared = text[: text.rindex(last.strip())]
        whole, head = (self._tokenizer(piece, add_special_tokens=False).input_ids for piece in (text, shared))
        # A token can span the join, so the prefix ends where the two tokenisations part.
        pairs = enumerate(zip(head, whole, strict=False))
        common = next((index for index, (in_head, in_whole) in pairs if in_head != in_whole), len(head))
        return Prompt(Opening(shared, stills, drop=len(head) - common), whole[common:])

    def _prefill(self, opening: Opening) -> Prefix:
        text, stills, drop = opening
        images = {"images": [[Image.open(io.BytesIO(still.data)) for still in stills]]} if stills else {}
        inputs = self.processor(
            text=[text], add_special_tokens=False, return_tensors="pt", **images, **self._preset.processor
        ).to(self.model.device)
        shape = inputs["input_ids"].shape
        length = shape[1] - drop
        self._check_length(length)
        inputs = {name: value[:, :length] if value.shape == shape else value for name, value in inputs.items()}
        inputs |= {name: value.to(self.model.dtype) for name, value in inputs.items() if value.is_floating_point()}
        return Prefix(self.model, inputs, self._can_batch)

    def _draft(self, request: Chat) -> Draft:
        grammar = Grammar(self._grammars, request.json_schema) if request.json_schema else None
        return Draft(request, self._end_tokens, grammar)

    def _completion(self, request: Chat, draft: Draft, stills: list[Still], usage: Usage) -> Completion:
        return Completion(
            text=self._tokenizer.decode(
                draft.tokens[:-1] if draft.has_ended else draft.tokens, skip_special_tokens=True
            ),
            finish="stop" if draft.has_ended else "length",
            usage=usage,
            first_tokens=self._likeliest(draft.first_logits, request.top_logprobs) if request.top_logprobs else None,
            frame_times=tuple(still.time for still in stills if still.time is not None) or None,
        )

    def _likeliest(self, logits: Any, count: int) -> tuple[tuple[str, float], ...]:
        logprobs, tokens = logits[0].log_softmax(-1).topk(count)
        texts = [self._tokenizer.decode([token]) for token in tokens.tolist()]
        return tuple(zip(texts, logprobs.tolist(), strict=True))

    def _check_length(self, tokens: int) -> None:
        limit = self._preset.serving.max_model_len
        if tokens > limit:
            raise TooLong(f"the request is past the model's context, and was not cut (serving.max_model_len={limit})")

    @cached_property
    def _grammars(self) -> Any:
        import xgrammar

        size = self.model.get_output_embeddings().out_features
        info = xgrammar.TokenizerInfo.from_huggingface(
            self._tokenizer, vocab_size=size, stop_token_ids=self._end_tokens
        )
        return xgrammar.GrammarCompiler(info)


def begin_alike(one: Chat, other: Chat) -> bool:
    """Whether they differ in no more than their last part, which is told without decoding any media."""
    ours, theirs = one.messages[-1].parts, other.messages[-1].parts
    has_same_media = ours[-1] == theirs[-1] or (isinstance(ours[-1], str) and isinstance(theirs[-1], str))
    return has_same_media and ours[:-1] == theirs[:-1] and one.messages[:-1] == other.messages[:-1]
