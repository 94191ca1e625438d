"""Text to vectors, by an ONNX model here or by a server."""

import re
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from clai_tui.memory.records import Remote

Matrix = NDArray[np.float32]
_MOST_TOKENS = 256


class Encoder(Protocol):
    def encode(self, texts: list[str]) -> tuple[Matrix, int]:
        """With the number of tokens that a server charges for."""

    def knows_language(self, text: str) -> bool: ...


class LocalEncoder:
    def __init__(self, weights: str, tokenizer: str) -> None:
        import onnxruntime  # type: ignore[import-untyped]
        import tokenizers

        loaded = tokenizers.Tokenizer.from_file(tokenizer)
        loaded.padding, loaded.truncation = None, tokenizers.Truncation(_MOST_TOKENS)
        self._tokenizer = loaded.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]

    def encode(self, texts: list[str]) -> tuple[Matrix, int]:
        # One by one: on one thread a batch is no faster, and a quantised model's result would depend on it.
        return np.stack([self._encode(text) for text in texts]), 0

    def knows_language(self, text: str) -> bool:
        """A model spells out a language it never learnt, and finds all texts in it alike."""
        words = re.findall(r"[^\W\d_]+", text)[:100]
        return (
            len(self._tokenizer.encode(" ".join(words), add_special_tokens=False).ids) <= 1.6 * len(words) + 2
        )

    def _encode(self, text: str) -> Matrix:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output: Matrix = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        return output.mean(axis=0) if output.ndim == 2 else output


class RemoteEncoder:
    def __init__(self, remote: Remote, model: str) -> None:
        import httpx2

        self._model, self._url = model, f"{remote.base_url}/embeddings"
        self._client = httpx2.Client(
            headers={"Authorization": f"Bearer {remote.key}"} if remote.key else {},
            params=remote.query,
            timeout=httpx2.Timeout(120, connect=10),
            trust_env=not remote.local,
            verify=httpx2.create_ssl_context(),  # with SSL_CERT_FILE, whatever `trust_env` says
        )

    def encode(self, texts: list[str]) -> tuple[Matrix, int]:
        """Errors repeat neither the query string nor the reply, since either may hold the key."""
        import httpx2

        try:
            response = self._client.post(self._url, json={"model": self._model, "input": texts})
        except httpx2.HTTPError as error:
            raise ValueError(f"{self._url} cannot be reached ({type(error).__name__})") from None
        if not response.is_success:
            raise ValueError(
                f"{self._url} answered {response.status_code} {response.reason_phrase} for {self._model}"
            )
        try:
            reply = response.json()
            rows = sorted(reply["data"], key=lambda row: row.get("index", 0))
            vectors = np.array([row["embedding"] for row in rows], np.float32)
            if (
                vectors.ndim == 2
                and len(vectors) == len(texts)
                and vectors.size
                and np.isfinite(vectors).all()
            ):
                counted = (reply.get("usage") or {}).get("total_tokens")
                return vectors, max(0, int(counted or len("".join(texts).encode()) // 4))
        except ValueError, LookupError, TypeError, AttributeError:
            pass
        raise ValueError(f"{self._url} did not answer with one vector for each text")

    def knows_language(self, text: str) -> bool:
        return True
