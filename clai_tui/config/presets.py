"""Providers that clai knows by name."""

from msgspec import Struct

from clai_tui.config.coding_clis import CODING_CLIS
from clai_tui.config.models.provider import ApiKind


class Preset(Struct, frozen=True):
    title: str
    kind: ApiKind
    base_url: str
    api_key_env: str | None = None
    local: bool = False


PRESETS: dict[str, Preset] = {
    "anthropic": Preset("Anthropic", "anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    "openai": Preset("OpenAI", "openai-responses", "https://api.openai.com/v1", "OPENAI_API_KEY"),
    "openrouter": Preset("OpenRouter", "openai", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "gemini": Preset(
        "Google Gemini", "openai", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"
    ),
    "groq": Preset("Groq", "openai", "https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    "together": Preset("together.ai", "openai", "https://api.together.xyz/v1", "TOGETHER_API_KEY"),
    "deepseek": Preset("DeepSeek", "openai", "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
    "mistral": Preset("Mistral", "openai", "https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
    "xai": Preset("xAI", "openai", "https://api.x.ai/v1", "XAI_API_KEY"),
    "perplexity": Preset(
        "Perplexity", "openai-responses", "https://api.perplexity.ai/v1", "PERPLEXITY_API_KEY"
    ),
    "zai": Preset("Z.ai", "openai", "https://api.z.ai/api/paas/v4", "ZAI_API_KEY"),
    "minimax": Preset("MiniMax", "anthropic", "https://api.minimax.io/anthropic", "MINIMAX_API_KEY"),
    "ollama": Preset("Ollama", "openai", "http://localhost:11434/v1", local=True),
    "lmstudio": Preset("LM Studio", "openai", "http://localhost:1234/v1", local=True),
    "vllm": Preset("vLLM", "openai", "http://localhost:8000/v1", local=True),
    "llamacpp": Preset("llama.cpp", "openai", "http://localhost:8080/v1", local=True),
    "litellm": Preset("LiteLLM", "openai", "http://localhost:4000/v1", local=True),
}
CLI_PRESETS = {cli.preset: kind for kind, cli in CODING_CLIS.items()}
"""The kind of each."""
PRESET_TITLES = {name: preset.title for name, preset in PRESETS.items()} | {
    cli.preset: cli.title for cli in CODING_CLIS.values()
}


def provider_table(preset_name: str) -> dict[str, str]:
    """The keys to write under `[providers.NAME]`."""
    if preset_name in CLI_PRESETS:
        return {"kind": CLI_PRESETS[preset_name]}
    preset = PRESETS[preset_name]
    table = {"kind": preset.kind, "base_url": preset.base_url}
    if preset.api_key_env:
        table["api_key_env"] = preset.api_key_env
    return table
