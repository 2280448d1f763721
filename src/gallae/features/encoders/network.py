"""Running an encoder. The only module here that imports PyTorch."""

import os
from importlib.metadata import version
from pathlib import Path

import numpy as np

from gallae.features.encoders.folders import first_line
from gallae.features.encoders.pieces import cut
from gallae.runtime.errors import GallaeError, GallaeValueError
from gallae.runtime.threads import thread_count

# Attention's memory grows with the square of this, so models that allow more get pieces too.
_MOST_TOKENS = 512


class EncoderNetwork:
    def __init__(self, folder: Path) -> None:
        if int((installed := version("sentence-transformers")).partition(".")[0]) < 6:
            raise GallaeError(
                f"sentence-transformers {installed} runs code that an encoder's folder names. "
                'Upgrade it: pip install "sentence-transformers>=6"'
            )
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging

        bars = logging.is_progress_bar_enabled()
        logging.disable_progress_bar()
        try:
            self._model = SentenceTransformer(
                os.fspath(folder),
                device="cpu",
                trust_remote_code=False,
                local_files_only=True,
                model_kwargs={"use_safetensors": True, "weights_only": True, "dtype": "float32"},
            )
            self._most = min(self._model.max_seq_length or _MOST_TOKENS, _MOST_TOKENS)
            self._prompt = self._model.prompts.get(self._model.default_prompt_name) or ""
            self._overhead = self._count([""])[0]
        except Exception as error:  # each kind of module fails in its own way
            raise GallaeValueError(
                f"The encoder in {folder} can't be loaded: {first_line(error)}. Give a complete "
                "sentence-transformers model that needs no code of its own: gallae never runs any."
            ) from error
        finally:
            if bars:
                logging.enable_progress_bar()

    def encode(self, texts: list[str]) -> np.ndarray:
        """A unit vector for each text: the mean of its pieces', weighted by their tokens."""
        import torch

        pieces = cut(texts, self._count, self._most)
        before = torch.get_num_threads()
        torch.set_num_threads(min(before, thread_count()))
        try:
            found = self._model.encode([piece.text for piece in pieces], show_progress_bar=False)
        finally:
            torch.set_num_threads(before)
        weights = np.array([[max(piece.tokens - self._overhead, 1)] for piece in pieces])
        vectors = np.zeros((len(texts), found.shape[1]))
        np.add.at(vectors, [piece.owner for piece in pieces], weights * _unit(found))
        return _unit(vectors).astype(np.float32)

    def _count(self, texts: list[str]) -> list[int]:
        tokenizer, texts = self._model.tokenizer, [self._prompt + text for text in texts]
        if callable(tokenizer):
            return list(map(len, tokenizer(texts, truncation=False, verbose=False)["input_ids"]))
        # Static embeddings have a bare tokenizer, whose own cut leaves the rest in ``overflowing``.
        found = tokenizer.encode_batch(texts)
        return [len(each) + self._most * len(each.overflowing) for each in found]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
