"""A local model's files: from a folder, the Hugging Face cache, or the hub."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"


def model_files(model: str, report: Callable[[int, int], None]) -> tuple[str, str]:
    """The weights and the tokenizer. With both in the cache, nothing is contacted."""
    if model.startswith(("/", "~")):
        folder = Path(model).expanduser()
        weights = next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)
        if not weights or not (folder / _TOKENIZER).is_file():
            raise ValueError(f"{folder} must hold model.onnx and {_TOKENIZER}")
        return str(weights), str(folder / _TOKENIZER)
    from huggingface_hub import constants, try_to_load_from_cache

    cached = [try_to_load_from_cache(model, name) for name in (_TOKENIZER, *_WEIGHTS)]
    if isinstance(cached[0], str) and (found := [path for path in cached[1:] if isinstance(path, str)]):
        return found[0], cached[0]
    if constants.HF_HUB_OFFLINE:
        raise ValueError(f"{model} has not been downloaded, and HF_HUB_OFFLINE is set")
    report(0, 0)
    try:
        return _download(model, report)
    except Exception as error:
        raise ValueError(f"{model} could not be downloaded: {error}") from error


def _download(model: str, report: Callable[[int, int], None]) -> tuple[str, str]:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError
    from tqdm import tqdm  # type: ignore[import-untyped]

    class Progress(tqdm):  # type: ignore[misc]
        def display(self, *_: Any, **__: Any) -> None:
            report(int(self.n), int(self.total or 0))

    tokenizer = hf_hub_download(model, _TOKENIZER)
    for name in _WEIGHTS:
        try:
            return hf_hub_download(model, name, tqdm_class=Progress), tokenizer
        except LocalEntryNotFoundError:
            raise
        except EntryNotFoundError:
            continue
    raise ValueError("it has no ONNX weights")
