"""Reads the bytes of a path or a stream, detects their encoding and converts them to UTF-8."""

import gzip
import mmap
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from itertools import filterfalse, islice
from typing import IO, Any

import numpy as np

from fasttree.errors import InputError, InputTypeError
from fasttree.io.options import notice

Source = str | os.PathLike[str] | IO[Any]
Content = bytes | mmap.mmap

ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252"]
_HEAD, EVIDENCE, _STEP = 1 << 10, 1 << 16, 1 << 20
_MAPPED = 1 << 23  # A file this large is mapped, and not copied into memory.
_TELLING_STEPS = 4
_BETWEEN_CELLS = re.compile(rb'[,;"\t\r\n]')


def name_of(source: Source) -> str:
    if isinstance(source, str | os.PathLike):
        return "Standard input" if source == "-" else os.fspath(source)
    return str(getattr(source, "name", "The stream"))


def read_bytes(source: Source) -> Content:
    """Returns the source's bytes, unpacked if they were gzipped. "-" is standard input."""
    content: Content
    if isinstance(source, str | os.PathLike) and source != "-":
        with open(os.path.expanduser(source), "rb") as file:
            large = os.fstat(file.fileno()).st_size >= _MAPPED
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if large else file.read()
    elif source == "-":
        content = sys.stdin.buffer.read()
    elif hasattr(source, "read"):
        read = source.read()
        content = read.encode("utf-8-sig") if isinstance(read, str) else read
    else:
        raise InputTypeError(
            f"read_table takes a path or an open file, not a {type(source).__name__}."
        )
    if content[:2] != b"\x1f\x8b":
        return content
    try:
        return gzip.decompress(content)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"{name_of(source)} is a damaged gzip file ({error}). Fetch it again."
        ) from None


def encoding_of(
    head: bytes, blocks: Iterable[Content | memoryview], encoding: str | None, name: str
) -> str:
    """Checks the given encoding, or detects one. `blocks` are the content, in whole lines."""
    import chardet

    is_detected = encoding is None
    if not encoding:
        sample = _telling_part(head, blocks)
        encoding = chardet.detect(sample, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(
            f"{name} is not a text, Parquet, Excel or ARFF file. If it "
            "is text, name its --encoding."
        )
    if is_detected and not encoding.lower().startswith(("ascii", "utf")):
        notice(f"Read as {encoding}. If words look wrong, name the right --encoding.")
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(
            f"There is no encoding {encoding!r}. Try utf-8, gbk, utf-16 or cp1252."
        ) from None
    return encoding


def as_utf8(content: Content, encoding: str | None, name: str) -> Content:
    encoding = encoding_of(content[:EVIDENCE], _blocks(content), encoding, name)
    if isinstance(content, mmap.mmap) and encoding.lower() in ("ascii", "utf-8", "utf-8-sig"):
        return content  # The parser will check it.
    try:
        return str(content, encoding).removeprefix("\ufeff").encode()
    except UnicodeError as error:
        line = content[: getattr(error, "start", 0)].count(b"\n") + 1
        raise InputError(
            f"Line {line} of {name} is not {encoding} text. Name the right --encoding."
        ) from None


def _blocks(content: Content) -> Iterator[memoryview]:
    start = 0
    while start < len(content):
        stop = content.find(b"\n", start + _STEP) + 1 or len(content)
        yield memoryview(content)[start:stop]
        start = stop


def _telling_part(head: bytes, blocks: Iterable[Content | memoryview]) -> bytes:
    """Collects distinct cells that are not ASCII, from wherever in the file they begin.

    A detector reads only the start of what it gets, and learns nothing from ASCII or repeats.
    """
    if b"\0" in head[:_HEAD]:  # It may be UTF-16, which cannot be split at single bytes.
        return head
    telling = (block for block in blocks if np.frombuffer(block, np.uint8).max() > 127)
    cells = dict.fromkeys(
        cell
        for block in islice(telling, _TELLING_STEPS)
        for cell in filterfalse(bytes.isascii, _BETWEEN_CELLS.split(bytes(block)))
    )
    return b"\n".join(cells) or b"ASCII"
