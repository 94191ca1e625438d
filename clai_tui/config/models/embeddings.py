"""`[memory.embeddings]` in config.toml."""

import re

from clai_tui.config.models.values import BadValue, ModelName, Settings

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


class EmbeddingSettings(Settings, frozen=True):
    enabled: bool = True
    """False: recall goes by words alone."""
    model: str = DEFAULT_MODEL
    """A Hugging Face repository or a folder with an ONNX model, or `provider:model`."""
    query_prefix: str = ""
    passage_prefix: str = ""
    """Some models are trained with these, such as "query: " and "passage: "."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[~/].*|[\w.-]+/[\w.-]+|[^:/]+:.+", self.model):
            raise BadValue(
                "model",
                f'write provider:model, a repository such as "{DEFAULT_MODEL}", or a folder\'s full path',
            )

    @property
    def served(self) -> ModelName | None:
        return ModelName.parse(self.model) if re.match(r"[^:/~]+:", self.model) else None

    @property
    def space(self) -> str:
        """Vectors can be compared only with those of the same space."""
        return f"{self.model}\n{self.passage_prefix}"
