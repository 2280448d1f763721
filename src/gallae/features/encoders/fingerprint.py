"""What identifies an encoder, read from its files without loading it."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

from gallae.runtime.errors import GallaeValueError

_SETTINGS = (".json", ".txt", ".model")
_LONGEST_HEADER = 100_000_000
_CHUNK = 1 << 22


def encoder_files(folder: Path) -> list[Path]:
    """The weights and settings in ``folder`` and in its modules' folders."""
    if not any((folder / name).is_file() for name in ("modules.json", "config.json")):
        raise GallaeValueError(
            f"{folder} holds no encoder: it has neither modules.json nor config.json. Give a "
            "folder that sentence-transformers saved."
        )
    found = [*folder.glob("*"), *folder.glob("[0-9]*_*/*")]
    return sorted(f for f in found if f.suffix in (".safetensors", *_SETTINGS) and f.is_file())


def weights_fingerprint(folder: Path) -> str:
    """Sixteen hex digits that survive saving the same weights again, under any names or order."""
    digests: list[bytes] = []
    for file in encoder_files(folder):
        if file.suffix == ".safetensors":
            try:
                digests += _tensor_digests(file)
            except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
                raise GallaeValueError(
                    f"The encoder's weights in {file} are damaged. Copy or download them again."
                ) from error
    if not digests:
        raise GallaeValueError(
            f"The encoder in {folder} has no .safetensors weights, and other formats can run code "
            "as they load. If you trust it, convert it: SentenceTransformer(NAME).save(FOLDER)."
        )
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()[:16]


def settings_fingerprint(folder: Path) -> str:
    """Changes with the tokenizer, the pooling and whatever else shapes a vector but the weights."""
    files = (file for file in encoder_files(folder) if file.suffix in _SETTINGS)
    digests = (hashlib.sha256(file.read_bytes()).digest() for file in files)
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]


def _tensor_digests(file: Path) -> Iterator[bytes]:
    # The safetensors library gives bfloat16 only through PyTorch, which takes seconds to import.
    with file.open("rb") as stream:
        size = int.from_bytes(stream.read(8), "little")
        for name, tensor in json.loads(stream.read(min(size, _LONGEST_HEADER))).items():
            # Integer tensors are position numbers, which only some versions save.
            if name == "__metadata__" or tensor["dtype"] == "I64":
                continue
            start, stop = tensor["data_offsets"]
            digest = hashlib.sha256()
            stream.seek(8 + size + start)
            for position in range(start, stop, _CHUNK):
                wanted = min(_CHUNK, stop - position)
                if len(chunk := stream.read(wanted)) != wanted:
                    raise ValueError("a tensor ends early")
                digest.update(chunk)
            yield digest.digest()
