"""A reply that is being written, token by token, with its own grammar and its own random numbers."""

import json
from collections.abc import Collection
from typing import Any

import torch
from transformers import TopPLogitsWarper

from aliquot.runner.calls import Chat, Sampling
from aliquot.runner.errors import Gap


class Draft:
    def __init__(self, request: Chat, end_tokens: Collection[int], grammar: "Grammar | None") -> None:
        self.tokens: list[int] = []
        self.first_logits: Any = None
        self._sampling, self._end_tokens, self._grammar = request.sampling, end_tokens, grammar
        self._generator = torch.Generator().manual_seed(request.seed)

    @property
    def has_ended(self) -> bool:
        return bool(self.tokens) and self.tokens[-1] in self._end_tokens

    @property
    def is_finished(self) -> bool:
        return self.has_ended or len(self.tokens) >= self._sampling.max_tokens

    def extend(self, logits: Any) -> None:
        """`logits` has one row."""
        if logits.isnan().any():
            raise Gap("the model's logits hold NaN; try a higher precision")
        if self.first_logits is None:
            self.first_logits = logits
        allowed_logits = self._grammar.mask(logits) if self._grammar else logits
        self.tokens.append(pick(allowed_logits, self._sampling, self._generator))
        if self._grammar:
            self._grammar.accept(self.tokens[-1])


class Grammar:
    """Keeps one reply within its JSON schema, with the library and the settings that vLLM uses."""

    def __init__(self, compiler: Any, schema: dict[str, Any]) -> None:
        import xgrammar

        self._xgrammar = xgrammar
        compiled = compiler.compile_json_schema(json.dumps(schema), any_whitespace=False, separators=(",", ":"))
        self._matcher = xgrammar.GrammarMatcher(compiled)

    def mask(self, logits: Any) -> Any:
        allowed = self._xgrammar.allocate_token_bitmask(1, logits.shape[1])
        masked = logits.clone()
        self._matcher.fill_next_token_bitmask(allowed)
        self._xgrammar.apply_token_bitmask_inplace(masked, allowed)
        return masked

    def accept(self, token: int) -> None:
        accepted = self._matcher.accept_token(token)
        assert accepted, "the token was drawn from those that the grammar allows"


def pick(logits: Any, sampling: Sampling, generator: Any) -> int:
    if sampling.temperature == 0:
        return int(logits.argmax())
    logits = TopPLogitsWarper(sampling.top_p or 1)(None, logits / (sampling.temperature or 1))
    return int(torch.multinomial(logits.softmax(-1), 1, generator=generator))
