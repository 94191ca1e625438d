"""Token counts for when the provider gives none, or one that cannot be right."""

import math

import msgspec

from clai_tui.protocol.messages import Image, Part, ToolResult
from clai_tui.protocol.runs import Usage
from clai_tui.providers.api.history import History, characters_of
from clai_tui.providers.base import ModelRequest

CHARACTERS_PER_TOKEN = 4
TOKENS_PER_IMAGE = 1000
SMALLEST_CONTEXT = 500
"""A lower count comes from a server that counts something else."""
SMALLEST_TRUNCATED_PROMPT = 4096


def tokens(characters: int) -> int:
    return math.ceil(characters / CHARACTERS_PER_TOKEN)


def usage(request: ModelRequest, output_characters: int) -> Usage:
    return Usage(_input_tokens(request), tokens(output_characters))


def images_in(part: Part) -> int:
    return len(part.images) if isinstance(part, ToolResult) else isinstance(part, Image)


def _input_tokens(request: ModelRequest) -> int:
    parts = [part for message in request.messages for part in message.parts]
    images = sum(map(images_in, parts))
    return tokens(_preamble(request) + sum(map(characters_of, parts))) + images * TOKENS_PER_IMAGE


def truncation_notices(request: ModelRequest, history: History, reported: int) -> list[str]:
    """Some servers cut a prompt to fit their context and say nothing."""
    sent = tokens(_preamble(request) + history.characters)
    if sent < SMALLEST_TRUNCATED_PROMPT or not SMALLEST_CONTEXT <= reported < sent / 2:
        return []
    return [
        "The server counted under half of the tokens sent, so it probably truncated the prompt. "
        "Raise its context length: OLLAMA_CONTEXT_LENGTH or num_ctx (Ollama), --ctx-size (llama.cpp), "
        "Context Length (LM Studio)."
    ]


def _preamble(request: ModelRequest) -> int:
    return len(request.system) + len(msgspec.json.encode(list(request.tools)))
