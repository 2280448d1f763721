"""Which language model to ask, where it is, and its key."""

import os
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from gallae.features.checks import check_whole
from gallae.runtime.errors import GallaeError, GallaeValueError
from gallae.runtime.extras import import_library, require_extra
from gallae.runtime.messages import Message

KEY_VARIABLE = "GALLAE_LLM_KEY"
USUAL_ROWS, MOST_ROWS = 500, 20_000

_KEY_STORE = "gallae"
_TIMEOUT = 120.0


@dataclass(frozen=True)
class LanguageModel:
    """The model ``name`` at a chat completions ``url``, to be asked about at most ``rows`` rows."""

    url: str
    name: str
    rows: int = USUAL_ROWS

    @classmethod
    def of(cls, url: Any, name: Any, rows: Any = None) -> "LanguageModel":
        """From the values of --llm, --llm-model and --llm-rows, which are checked."""
        if not (isinstance(url, str) and isinstance(name, str) and url.strip() and name.strip()):
            raise GallaeValueError(
                Message(
                    "A language model needs an address and a name, as in --llm "
                    "http://localhost:11434/v1 --llm-model NAME. Give both."
                )
            )
        check_whole("llm_rows", rows := USUAL_ROWS if rows is None else rows, 1, MOST_ROWS)
        url = _checked_url(url.strip())
        require_extra("llm", Message("A language model"), "openai")
        return cls(url, name.strip(), int(rows))

    @property
    def origin(self) -> str:
        """The scheme, host and port, to which alone a key is ever sent."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.lower()}"

    @property
    def is_local(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        with suppress(ValueError):
            return ip_address(host).is_loopback
        return host == "localhost"

    @property
    def timeout(self) -> float:
        """The seconds to wait for one reply. A large model on a small machine may need more."""
        with suppress(ValueError):
            if 0 < (seconds := float(os.environ.get("GALLAE_LLM_TIMEOUT", ""))) < 1e6:
                return seconds
        return _TIMEOUT

    def statement(self, texts: int, examples: int = 0) -> Message:
        """Where how many texts will go. It is said before the first request."""
        said: dict[str, Any] = {"texts": texts, "name": self.name, "url": self.url}
        if not examples:
            return Message(
                "Up to {texts:,} masked {texts:text|texts} will go to {name} at {url}.", **said
            )
        return Message(
            "Up to {texts:,} masked {texts:text|texts} will go to {name} at {url}, with up to "
            "{examples:,} labelled {examples:one|ones} as examples.",
            examples=examples,
            **said,
        )

    def key(self) -> str:
        """The environment's key, or else the one stored for this origin, or else none."""
        if not (key := os.environ.get(KEY_VARIABLE, "").strip()):
            # A server without a desktop has no key store, and each store fails in its own way.
            with suppress(Exception):
                key = import_library("keyring").get_password(_KEY_STORE, self.origin) or ""
        return _checked_key(key)

    def store_key(self, key: str) -> None:
        """Keep a key for this origin in the system's key store. An empty one removes it."""
        keyring, key = import_library("keyring"), _checked_key(key.strip())
        try:
            if key:
                keyring.set_password(_KEY_STORE, self.origin, key)
            elif keyring.get_password(_KEY_STORE, self.origin):
                keyring.delete_password(_KEY_STORE, self.origin)
        except Exception:
            raise GallaeError(
                Message(
                    "The system's key store can't be used. Put the key in the environment "
                    "variable GALLAE_LLM_KEY, and start gallae again."
                )
            ) from None


def _checked_url(url: str) -> str:
    """A refused address is never quoted, since it may hold a key."""
    with suppress(ValueError):
        parts = urlsplit(url)
        plain = url.isprintable() and not set(url) & set(" ?#@\\") and parts.port != 0
        if plain and parts.scheme in ("http", "https") and parts.hostname:
            return url.rstrip("/").removesuffix("/chat/completions")
    raise GallaeValueError(
        Message(
            "The language model's address must look like http://localhost:11434/v1, with no "
            "password or query. A key goes in the environment variable GALLAE_LLM_KEY."
        )
    )


def _checked_key(key: str) -> str:
    """The HTTP library would quote a header that it can't send."""
    if key.isascii() and key.isprintable():
        return key
    raise GallaeValueError(
        Message("The language model's key has a character that no key has. Copy it again.")
    )
