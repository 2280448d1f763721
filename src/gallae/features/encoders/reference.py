"""How a model names its encoder, finds it again, and knows it for the same one."""

import os
import re
from dataclasses import dataclass

import numpy as np

from gallae.features.encoders.encoder import Encoder, open_encoder
from gallae.features.encoders.folders import download, find_folder
from gallae.files.atomic import as_path
from gallae.runtime.errors import GallaeError
from gallae.runtime.extras import require_extra
from gallae.text.packing import pack

MOVED_VARIABLE = "GALLAE_ENCODER"
# Saved models hold this text's vector, so it must never change.
_PROBE = "The Parcel hasn't arrived yet. 택배가 아직 안 왔어요!"
# Processors round differently, by far less than this distance between unit vectors.
_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class Reference:
    """``name`` is a Hugging Face name, with its ``revision``, or else a folder's full path.

    ``probe`` is the vector of a fixed text. It exposes another tokenizer or pooling over the same
    weights, where a hash of those files would also refuse a harmless new way of saving them.
    """

    name: str
    revision: str | None
    fingerprint: str
    probe: np.ndarray

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not re.fullmatch("[0-9a-f]{16}", self.fingerprint):
            raise ValueError("its encoder has no name or fingerprint")
        if self.revision is not None and not re.fullmatch("[0-9a-f]{40}", self.revision):
            raise ValueError("its encoder's revision is not a commit's hash")

    @classmethod
    def choose(cls, name: str) -> tuple["Reference", Encoder]:
        """The encoder that a user asked to train with, downloaded if need be."""
        require_extra("neural", "An encoder", "sentence_transformers")
        folder = find_folder(name) or download(name)
        encoder = open_encoder(folder)
        name, revision = (str(folder), None) if as_path(name).is_dir() else (name, folder.name)
        probe = encoder.vectors(pack([_PROBE]), keep=True)[0]
        return cls(name, revision, encoder.fingerprint, probe), encoder

    def fetch(self) -> None:
        require_extra("neural", "This model's encoder", "sentence_transformers")
        if self.revision is not None and find_folder(self.name, self.revision) is None:
            download(self.name, self.revision)

    def open(self) -> Encoder:
        """Never downloads: a model file alone must not decide what this machine fetches."""
        require_extra("neural", "This model's encoder", "sentence_transformers")
        moved = filter(None, os.environ.get(MOVED_VARIABLE, "").split(os.pathsep))
        places = [(name, None) for name in moved]
        faults = []
        for name, revision in dict.fromkeys(
            [*places, (self.name, self.revision), (self.name, None)]
        ):
            try:
                if (folder := find_folder(name, revision)) is not None:
                    return self._checked(open_encoder(folder))
                faults.append(f"{name} is missing from this machine.")
            except GallaeError as error:
                faults.append(str(error))
        fetch = "Fetch it with `gallae warmup MODEL --download`, or set" if self.revision else "Set"
        raise GallaeError(
            f"This model needs the encoder {self.name}, with fingerprint {self.fingerprint}. "
            f"{' '.join(dict.fromkeys(faults))} {fetch} {MOVED_VARIABLE} to a folder that holds "
            "it, or train again."
        )

    def _checked(self, encoder: Encoder) -> Encoder:
        if encoder.fingerprint != self.fingerprint:
            raise GallaeError(
                f"The one in {encoder.folder} is different: its weights have fingerprint "
                f"{encoder.fingerprint}."
            )
        probe = encoder.encode([_PROBE])[0]
        if probe.shape != self.probe.shape or not np.linalg.norm(probe - self.probe) < _TOLERANCE:
            raise GallaeError(
                f"The one in {encoder.folder} is different: it has the same weights, but its "
                "tokenizer or settings give other vectors."
            )
        return encoder
