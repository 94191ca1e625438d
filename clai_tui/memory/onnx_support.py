"""Whether a local embedding model can run in this installation."""

import platform
import sys
from functools import cache
from importlib.util import find_spec

_OR_A_SERVER = 'or set [memory.embeddings] model = "provider:model" in config.toml'


@cache
def onnx_problem() -> str | None:
    """Why it cannot, with the cure."""
    if find_spec("onnxruntime"):
        return None
    if (sys.platform, platform.machine()) != ("darwin", "x86_64") and sys.version_info >= (3, 15):
        return (
            f"onnxruntime is missing on Python {sys.version_info.major}.{sys.version_info.minor}. "
            "Installing clai with Python 3.14 brings recall by meaning "
            f"(`uv tool install --force --python 3.14 SOURCE`); {_OR_A_SERVER}."
        )
    return (
        f"onnxruntime is missing. For recall by meaning, install it if this platform has it, {_OR_A_SERVER}."
    )
