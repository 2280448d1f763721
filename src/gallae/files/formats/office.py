"""The text of an HWP, HWPX, DOCX or PDF document, with its tables, text boxes and footnotes."""

import io
import re
import struct
import threading
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

from gallae.files.atomic import system_cause
from gallae.runtime.errors import GallaeValueError
from gallae.runtime.messages import Message

DOCUMENT_ENDINGS = (".hwp", ".hwpx", ".docx", ".pdf")
#: Limits on what a document unpacks to: in all, and without its pictures.
MAX_BYTES = 1 << 30
MAX_TEXT_BYTES = 256 << 20
#: Hangul's reader makes every cell that a table claims to have, however few the file holds.
MAX_CELLS = 2_000_000

_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WORD_PART = re.compile(r"word/(?:document\d*|footnotes|endnotes)\.xml")
_WORD_SIGNS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "p": "\n"}
# Word stores a text box twice, the second time for older readers, and moved text at both places.
_WORD_SKIPPED = ("Fallback", "moveFrom", "del", "pPr", "rt")
_HWPX_TABLE = re.compile(rb"<(?:\w+:)?tbl\s[^<>]*")
_HWPX_SIDE = re.compile(rb"""(?:row|col)Cnt\s*=\s*["'](\d{1,20})""")
_PDF_STREAM = re.compile(rb"(?<!end)stream(?:\r\n|\r|\n)")
_PDF_PICTURE = re.compile(rb"/Subtype\s*/Image\b")
_PDFIUM = threading.Lock()  # PDFium is not safe to call from two threads.


class Unreadable(GallaeValueError):
    """A document that gives no text. Its message is the cause, without the file's name."""


class DocumentText(NamedTuple):
    text: str
    #: The pages of a PDF, from 1, that hold a picture and no text.
    scanned_pages: list[int]


def read_document(path: Path) -> DocumentText:
    """The content picks the reader, since Hangul's two formats often have each other's ending."""
    scanned: list[int] = []
    try:
        _check_size(path.stat().st_size, 0)
        data = path.read_bytes()
    except OSError as error:
        raise Unreadable(system_cause(error)) from error
    try:
        if b"%PDF-" in data[:1024]:
            lines, scanned = _pdf_pages(data)
        elif data.startswith(_ZIP) and _is_word(data):
            lines = _word_parts(data)
        else:
            lines = _hangul_blocks(data)
    except (Unreadable, MemoryError):
        raise
    except Exception as error:
        # Each library raises whatever a damaged file leads it to.
        raise Unreadable(
            Message("it is damaged, locked by DRM, or another kind of file")
        ) from error
    text = "\n".join(filter(None, map(str.strip, "\n".join(lines).splitlines())))
    if not text:
        raise Unreadable(Message("it holds no text, and may be a scan that needs OCR"))
    return DocumentText(text, scanned)


def _pdf_pages(data: bytes) -> tuple[list[str], list[int]]:
    import pypdfium2 as pdfium

    starts = [found.end() for found in _PDF_STREAM.finditer(data)]
    view, size = memoryview(data), 0
    for before, start, end in zip([0, *starts], starts, [*starts[1:], None], strict=False):
        # Pictures are never unpacked.
        if not _PDF_PICTURE.search(data, max(data.rfind(b"obj", before, start), before), start):
            size += _inflated_size(view[start:end], zlib.MAX_WBITS, MAX_TEXT_BYTES)
            _check_size(0, size)
    pages, scanned = [], []
    with _PDFIUM:
        try:
            document = pdfium.PdfDocument(data)
        except pdfium.PdfiumError as error:
            if "password" in str(error).lower() or "security" in str(error).lower():
                raise _encrypted() from error
            raise
        try:
            for number, page in enumerate(document, 1):
                # These two stand where a hyphen broke a word at the end of a line.
                pages.append(re.sub("[\x02\ufffe]", "", page.get_textpage().get_text_range()))
                pictures = page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])
                if not pages[-1].strip() and next(pictures, None) is not None:
                    scanned.append(number)
                page.close()
        finally:
            document.close()
    return pages, scanned


def _is_word(data: bytes) -> bool:
    """Whether a zip is Word's or Hangul's. Either is refused if it unpacks past the limits."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
    markup = [x for x in members if x.filename.lower().endswith((".xml", ".rels", ".hpf"))]
    _check_size(sum(x.file_size for x in members), sum(x.file_size for x in markup))
    return any(member.filename.startswith("word/") for member in members)


def _word_parts(data: bytes) -> list[str]:
    """``docx.Document`` refuses Strict files, templates, macros and links to lost pictures."""
    from docx.oxml import parse_xml

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = sorted(filter(_WORD_PART.fullmatch, archive.namelist()))
        body, *notes = sorted(parts, key=lambda part: "endnotes" in part)
        return ["".join(_word_text(parse_xml(archive.read(part)))) for part in (body, *notes)]


def _word_text(element: Any) -> Iterator[str]:
    """python-docx's own ``text`` leaves out text boxes, content controls and tracked insertions."""
    for child in element.iterchildren("*"):
        kind = child.tag.rpartition("}")[2]
        if kind == "t":
            yield child.text or ""
        elif kind == "txbxContent":
            yield from ("\n", *_word_text(child))
        elif kind not in _WORD_SKIPPED:
            yield from _word_text(child)
            if "/wordprocessingml/" in child.tag:
                yield _WORD_SIGNS.get(kind, "")


def _hangul_blocks(data: bytes) -> list[str]:
    import hwp2md
    from hwp2md.convert import read_blocks

    if data.startswith(b"HWP Document File V"):
        raise Unreadable(Message("it is in the format of Hangul 97 or earlier; save it as HWPX"))
    try:
        if data.startswith(_OLE):
            _check_streams(data)
        if sum(_table_sizes(data)) > MAX_CELLS:
            raise Unreadable(
                Message("its tables have more than the limit of {limit:,} cells", limit=MAX_CELLS)
            )
        return list(_block_texts(read_blocks(data)))
    except (hwp2md.EncryptedDocumentError, hwp2md.DrmProtectedError) as error:
        raise _encrypted() from error


def _table_sizes(data: bytes) -> Iterator[int]:
    from hwp2md.hwp5.reader import read_sections
    from hwp2md.hwp5.records import HWPTAG_TABLE, iter_records

    if data.startswith(_OLE):
        for record in chain.from_iterable(map(iter_records, read_sections(data))):
            if record.tag_id == HWPTAG_TABLE and len(record.payload) >= 8:
                yield prod(struct.unpack_from("<HH", record.payload, 4))
    elif data.startswith(_ZIP):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for part in (x for x in archive.namelist() if x.endswith(".xml")):
                for table in _HWPX_TABLE.findall(archive.read(part)):
                    yield prod(map(int, _HWPX_SIDE.findall(table)))


def _block_texts(blocks: Iterable[Any]) -> Iterator[str]:
    import hwp2md

    for block in blocks:
        if isinstance(block, hwp2md.Paragraph):
            yield block.text
        elif isinstance(block, hwp2md.Table):
            yield from (cell for row in block.rows for cell in row)
        elif isinstance(block, hwp2md.Note):
            yield from _block_texts(block.paragraphs)


def _check_streams(data: bytes) -> None:
    """Measure an HWP file's streams, which state no size and which its reader unpacks whole."""
    import olefile
    from hwp2md.hwp5.distdoc import decrypt_view_text

    with olefile.OleFileIO(io.BytesIO(data)) as container:
        # An encrypted DOCX is a container of the same kind.
        if container.exists("EncryptedPackage"):
            raise _encrypted()
        flags = container.openstream("FileHeader").read()[36]
        if flags & 2:
            raise _encrypted()
        total = text = 0
        for entry in container.listdir():
            stream = container.openstream(entry).read()
            # A document for distribution (배포용) carries the key to its own text.
            if entry[0] == "ViewText" and flags & 4:
                stream = decrypt_view_text(stream)
            picture = entry[0] == "BinData"
            size = _inflated_size(stream, -zlib.MAX_WBITS, MAX_BYTES if picture else MAX_TEXT_BYTES)
            total, text = total + size, text + size * (not picture)
            _check_size(total, text)


def _inflated_size(packed: bytes | memoryview, window: int, limit: int) -> int:
    """The bytes that a deflated stream gives, counted only until they pass ``limit``."""
    inflater, size, inner = zlib.decompressobj(window), 0, bytearray()
    for start in range(0, len(packed), 1 << 14):
        try:
            piece = inflater.decompress(packed[start : start + (1 << 14)])
        except zlib.error:
            break
        # A PDF may deflate a stream twice over.
        if inner or (not size and window > 0 and piece.startswith(b"\x78")):
            inner += piece
        size += len(piece)
        if inflater.eof or size > limit:
            break
    return max(size, _inflated_size(memoryview(inner), window, limit)) if inner else size


def _check_size(total: int, text: int) -> None:
    for size, limit in ((text, MAX_TEXT_BYTES), (total, MAX_BYTES)):
        if size > limit:
            raise Unreadable(
                Message("it unpacks to more than the limit of {limit:,} MiB", limit=limit >> 20)
            )


def _encrypted() -> Unreadable:
    return Unreadable(Message("it is encrypted with a password or DRM; save a copy without it"))
