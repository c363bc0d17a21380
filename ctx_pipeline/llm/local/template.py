"""Turns a request into tokens with the model's own chat template, and tokens into text."""

import re
from collections.abc import Sequence
from typing import Any

from jinja2 import TemplateError

from ctx_pipeline.llm.protocol import CallFailedError, ContextOverflowError, Request

# Lone surrogates are taken out of users' text, so one can mark a place in it without ambiguity.
_SURROGATE = re.compile("[\ud800-\udfff]")
_MARK = "\ud800"
# More than nearly any text needs for a token. A longer prompt is judged by its start first.
_CHARACTERS_PER_TOKEN = 8


class ChatTemplate:
    """A tokenizer for whole requests. A special token that a message spells out stays text."""

    def __init__(self, tokenizer: Any) -> None:
        if not tokenizer.chat_template:
            raise ValueError("it has no chat template; use an instruction-tuned model")
        self._tokenizer = tokenizer
        added = tokenizer.added_tokens_decoder.values()
        special = {token.content for token in added if token.special}
        longest_first = map(re.escape, sorted(special, key=len, reverse=True))
        self._special = re.compile(f"({'|'.join(longest_first) or '(?!)'})")

    def encode(self, request: Request, window: int) -> list[int]:
        """The prompt's tokens, or ContextOverflowError if they leave no room for a reply."""
        text = self._render(request)
        start = text[: window * _CHARACTERS_PER_TOKEN]
        tokens = self._tokens(start)
        if len(start) < len(text) and len(tokens) <= window:
            start, tokens = text, self._tokens(text)
        if len(tokens) >= window:
            size = f"{'' if len(start) == len(text) else 'over '}{len(tokens):,} tokens"
            raise ContextOverflowError(f"the prompt has {size}; the model's window is {window:,}")
        return tokens

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(tokens), skip_special_tokens=True)).strip()

    def _render(self, request: Request) -> str:
        said = [
            ("assistant" if message.role == "assistant" else "user", message.content)
            for message in request.messages
        ]
        # Some templates refuse a system message. Its text then opens the first user message.
        for role in ("system", "user"):
            messages = self._messages([(role, request.system), *said])
            try:
                return str(
                    self._tokenizer.apply_chat_template(
                        messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
                    )
                )
            except TemplateError as error:
                refusal = error
        raise CallFailedError(f"the model's chat template refused the messages: {refusal}")

    def _messages(self, said: list[tuple[str, str]]) -> list[dict[str, str]]:
        messages: list[dict[str, str]] = []
        for role, text in said:
            if not text:
                continue
            text = self._special.sub(_broken, _SURROGATE.sub("\ufffd", text))
            if messages and messages[-1]["role"] == role:
                messages[-1]["content"] += f"\n\n{text}"
            else:
                messages.append({"role": role, "content": text})
        return messages or [{"role": "user", "content": ""}]

    def _tokens(self, text: str) -> list[int]:
        if _MARK not in text:
            return list(self._tokenizer.encode(text, add_special_tokens=False))
        # Only the template's own special tokens are still whole, and they stand at odd places.
        return [
            token
            for place, part in enumerate(self._special.split(text))
            for token in self._tokenizer.encode(
                part.replace(_MARK, ""),
                add_special_tokens=False,
                split_special_tokens=place % 2 == 0,
            )
        ]


def _broken(special: re.Match[str]) -> str:
    return _MARK.join(special[0])
