"""From a request to its texts. No message repeats anything that the request held."""

import asyncio

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from gallae.files.decoding import parse_json
from gallae.server.limits import Limits

_SHAPE = 'Send a JSON object such as {"texts": ["first text", "second text"]}.'


async def read_texts(request: Request, limits: Limits) -> list[str]:
    body = await _read_body(request, limits)
    try:
        # Python's parser carries a lone surrogate, as the library does. Pydantic's refuses it.
        found = parse_json(body)
    except (ValueError, RecursionError):
        raise HTTPException(400, f"The body is not JSON in UTF-8. {_SHAPE}") from None
    if not isinstance(found, dict) or found.keys() != {"texts"}:
        raise HTTPException(422, f'The body must have the key "texts" and no other. {_SHAPE}')
    if not isinstance(texts := found["texts"], list):
        raise HTTPException(422, f'"texts" is not a list. {_SHAPE}')
    if len(texts) > limits.batch_texts:
        raise HTTPException(
            413,
            f"There are {len(texts):,} texts, and the limit is {limits.batch_texts:,}. Send "
            "them in several requests.",
        )
    for number, text in enumerate(texts):
        if not isinstance(text, str):
            raise HTTPException(422, f'texts[{number}] is not a string. For no text, send "".')
        if len(text) > limits.text_characters:
            raise HTTPException(
                413,
                f"texts[{number}] has {len(text):,} characters, and the limit is "
                f"{limits.text_characters:,}. Split it into parts.",
            )
    return texts


def check_explainable(texts: list[str], limits: Limits) -> None:
    """An explanation is many times as large as its text."""
    if (total := sum(map(len, texts))) > limits.text_characters:
        raise HTTPException(
            413,
            f"The texts have {total:,} characters together, and the limit for explaining is "
            f"{limits.text_characters:,}. Send them in several requests.",
        )


async def _read_body(request: Request, limits: Limits) -> bytes:
    def check(size: int) -> None:
        if size > limits.body_bytes:
            raise HTTPException(
                413, f"The body is past the limit of {limits.body_bytes:,} bytes. Send less."
            )

    check(int(request.headers.get("content-length", 0)))
    body = bytearray()
    try:
        async with asyncio.timeout(limits.body_seconds):
            async for chunk in request.stream():
                check(len(body) + len(chunk))
                body += chunk
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(
            408,
            f"The body didn't arrive within {limits.body_seconds:g} seconds. Send it again.",
            {"Connection": "close"},
        ) from None
    return bytes(body)
