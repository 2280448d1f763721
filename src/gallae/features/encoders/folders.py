"""From an encoder's name to the folder that holds its files."""

import os
import re
from pathlib import Path

from gallae.files.atomic import as_path
from gallae.runtime.errors import GallaeValueError

# Neither code nor pickles are ever fetched.
_WANTED = ["*.json", "*.safetensors", "*.txt", "*.model"]
_UNWANTED = ["onnx/*", "openvino/*"]
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


def find_folder(name: str, revision: str | None = None) -> Path | None:
    """The folder ``name``, or the copy of that Hugging Face model which is already on this disk."""
    if os.path.isdir(as_path(name)):  # noqa: PTH112 (Path's own fails on an overlong name)
        return as_path(name).resolve()
    if not _HUB_NAME.fullmatch(name):
        return None
    try:
        folder = _snapshot(name, revision, offline=True)
    except (OSError, ValueError):
        return None
    # An interrupted download leaves the small files without the weights.
    return folder if any(folder.rglob("*.safetensors")) else None


def download(name: str, revision: str | None = None) -> Path:
    if not _HUB_NAME.fullmatch(name):
        raise GallaeValueError(
            f"There is no encoder folder {name!r}. Give a folder that sentence-transformers "
            "saved, or a name such as sentence-transformers/all-MiniLM-L6-v2."
        )
    try:
        return _snapshot(name, revision, offline=False)
    except Exception as error:  # the hub's client passes on whatever its HTTP library raises
        raise GallaeValueError(
            f"The encoder {name!r} is not a folder, and Hugging Face didn't supply it "
            f"({first_line(error)}). Check the name, with its owner, and the network, or give "
            "a folder that holds the encoder."
        ) from error


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200].rstrip(".") or type(error).__name__


def _snapshot(name: str, revision: str | None, offline: bool) -> Path:
    from huggingface_hub import snapshot_download

    return Path(
        snapshot_download(
            name,
            revision=revision,
            allow_patterns=_WANTED,
            ignore_patterns=_UNWANTED,
            local_files_only=offline,
        )
    )
