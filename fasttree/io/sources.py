"""Gives the bytes of a path or a stream: unpacked, in UTF-8, and as often as they are needed."""

import codecs
import io
import os
import re
import shutil
import sys
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO, Any

from fasttree.errors import InputError, InputTypeError
from fasttree.io.options import notice
from fasttree.limits import FREE_EXPANSION_BYTES, MOST_EXPANSION
from fasttree.progress import STATUS

Source = str | os.PathLike[str] | IO[Any]

GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
HEAD_BYTES = 1 << 16
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
_TELLING_BLOCKS, _TELLING_BYTES = 4, 1 << 14
# A word in any encoding. A lone sign, as in £5 or m², shows no language and only misleads.
_WORD = re.compile(rb"(?:(?:[\x81-\xfe]\d){2}|[@-\xff]){3,}|[\x80-\xff]{2}")
_SUSPICIOUS_PACKED_BYTES = HEAD_BYTES // 16


class Content:
    """A file's bytes. A pipe gives them only once, so it is copied to the folder `scratch()`.

    Attributes:
        size: The number of bytes, before they are unpacked.
        head: The first bytes, unpacked.
        path: Where the unpacked bytes lie, if they do lie in a file.
    """

    def __init__(self, source: Source, encoding: str | None, scratch: Callable[[], Path]) -> None:
        self._given_encoding = encoding
        self._stored: Path | bytes
        if isinstance(source, str | os.PathLike):
            self.name = "Standard input" if source == "-" else os.fspath(source)
            self._stored = Path(source).expanduser().absolute()
            if source == "-" or not self._stored.is_file():
                with ExitStack() as stack:
                    pipe = sys.stdin.buffer if source == "-" else stack.enter_context(self._raw())
                    self._stored = scratch() / "piped"
                    shutil.copyfileobj(pipe, stack.enter_context(open(self._stored, "wb")))
        elif hasattr(source, "read"):
            self.name, read = str(getattr(source, "name", "The stream")), source.read()
            self._stored = read.encode() if isinstance(read, str) else read
            self._given_encoding = "utf-8" if isinstance(read, str) else encoding
        else:
            raise InputTypeError(
                f"read_table takes a path or an open file, not a {type(source).__name__}."
            )
        with self._opened() as (raw, file):
            self.is_packed, self.head = file is not raw, file.read(HEAD_BYTES)
            self.size = raw.seek(0, os.SEEK_END)
        self.path = self._stored if isinstance(self._stored, Path) and not self.is_packed else None
        if self.is_packed and len(zlib.compress(self.head, 1)) < _SUSPICIOUS_PACKED_BYTES:
            # It may expand too far, which is much quicker to find out than to parse.
            deque(self.blocks(HEAD_BYTES << 4), maxlen=0)

    def _raw(self) -> IO[bytes]:
        stored = self._stored
        return open(stored, "rb") if isinstance(stored, Path) else io.BytesIO(stored)

    @contextmanager
    def _opened(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """Yields the file as it is stored, and unpacked."""
        with ExitStack() as stack:
            file = raw = stack.enter_context(self._raw())
            start, packing = raw.read(len(ZIP)), ""
            raw.seek(0)
            damage: Any = ()
            try:
                if start.startswith(GZIP):
                    from isal import igzip, isal_zlib

                    packing, damage = "gzip file", (igzip.BadGzipFile, EOFError, isal_zlib.error)
                    file = stack.enter_context(igzip.GzipFile(fileobj=raw))
                elif start == ZIP:
                    packing = "zip file or workbook"
                    damage = (zipfile.BadZipFile, EOFError, zlib.error)
                    file = stack.enter_context(self._only_member(zipfile.ZipFile(raw)) or raw)
                    file.seek(0)
                yield raw, file
            except damage as error:
                raise InputError(
                    f"{self.name} is a damaged {packing} ({error}). Fetch or save it again."
                ) from None

    def _only_member(self, archive: zipfile.ZipFile) -> IO[bytes] | None:
        """Opens the one file in a zip, or returns None if the zip is a workbook."""
        if _WORKBOOK_PARTS.intersection(archive.namelist()):
            return None
        names = [name for name in archive.namelist() if not re.search(r"(^|/)(\.|__MAC)|/$", name)]
        if len(names) != 1:
            raise InputError(
                f"{self.name} is a zip of {len(names)} files, {names[:5]}, and not of one. "
                "Unzip it, and pass the table."
            )
        try:
            return archive.open(names[0])
        except RuntimeError as error:  # It has a password, or an unusual compression.
            raise InputError(f"{self.name} cannot be opened ({error}). Unzip it first.") from None

    def check_expansion(self, n_bytes: int) -> None:
        if n_bytes > max(FREE_EXPANSION_BYTES, MOST_EXPANSION * self.size):
            raise InputError(
                f"{self.name} expands to over {MOST_EXPANSION} times its size, which is the limit. "
                "If it really is such a table, unpack it first."
            )

    def blocks(self, n_bytes: int) -> Iterator[bytes]:
        with self._opened() as (raw, file):
            n_read = 0
            while block := file.read(n_bytes):
                self.check_expansion(n_read := n_read + len(block))
                STATUS.done, STATUS.total = (raw.tell(),), self.size
                yield block

    def read(self) -> bytes:
        return b"".join(self.blocks(HEAD_BYTES << 8))

    def text_blocks(self, n_bytes: int) -> Iterator[bytes]:
        """Yields the text in UTF-8, which is not validated, without a byte order mark or NULs."""
        decoder, mark = None, codecs.BOM_UTF8
        for block in self.blocks(n_bytes):
            # ASCII is the same in most encodings, so they are told apart only when they must be.
            if decoder is None and (self._given_encoding or self._is_wide or not block.isascii()):
                decoder = codecs.getincrementaldecoder(self.encoding)()
            if decoder and not self.encoding.startswith("utf-8"):
                block = decoder.decode(block).encode()
            yield block.removeprefix(mark).replace(b"\0", b"")
            mark = b""
        if decoder:
            decoder.decode(b"", final=True)

    @cached_property
    def _is_wide(self) -> bool:
        """Tells whether it may be UTF-16, which cannot be split at single bytes."""
        start = self.head[:1024]
        return start.startswith((b"\xff\xfe", b"\xfe\xff")) or 8 * start.count(0) > len(start)

    @cached_property
    def encoding(self) -> str:
        import chardet

        # A few Western words pass too easily for Baltic ones, or for a code page of DOS.
        encoding = (
            self._given_encoding
            or chardet.detect(
                self._telling_part(),
                encoding_era=chardet.EncodingEra.MODERN_WEB,
                exclude_encodings=["cp1257"],
                empty_input_encoding="cp1252",
            )["encoding"]
        )
        if encoding is None:
            raise InputError(
                f"{self.name} is not a text, Parquet, Excel or ARFF file. If it is text, name its "
                "--encoding."
            )
        try:
            "".encode(encoding)
        except LookupError:
            raise InputError(
                f"There is no encoding {encoding!r}. Try utf-8, gbk, utf-16 or cp1252."
            ) from None
        if not self._given_encoding and not encoding.lower().startswith(("ascii", "utf")):
            notice(f"Read as {encoding}. If words look wrong, name the right --encoding.")
        return codecs.lookup(encoding).name

    def _telling_part(self) -> bytes:
        """Collects distinct words that are not ASCII, from wherever in the file they begin.

        A detector reads only the start of what it gets, and learns nothing from ASCII or repeats.
        """
        if self._is_wide:
            return self.head
        with self._opened() as (_, file):
            blocks = iter(lambda: file.read(_TELLING_BYTES) + file.readline(HEAD_BYTES), b"")
            telling = b"".join(islice((b for b in blocks if not b.isascii()), _TELLING_BLOCKS))
        return b"\n".join(
            word for word in dict.fromkeys(_WORD.findall(telling)) if not word.isascii()
        )

    @contextmanager
    def decoding(self) -> Iterator[None]:
        """Turns a failure to decode the text into an error that names the line."""
        try:
            yield
        except UnicodeError:
            with self._opened() as (_, file):
                lines = enumerate(io.TextIOWrapper(file, self.encoding, "replace"), 1)
                number = next((number for number, line in lines if "\ufffd" in line), 1)
            raise InputError(
                f"Line {number} of {self.name} is not {self.encoding} text. "
                "Name the right --encoding."
            ) from None
