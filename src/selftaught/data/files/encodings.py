"""Turning bytes into text."""

import codecs
import io
import re
from typing import IO

from selftaught.base.errors import InputError

MARKS = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF32_BE: "utf-32", codecs.BOM_UTF16_LE: "utf-16"}
MARKS |= {codecs.BOM_UTF16_BE: "utf-16"}
UTF8, WESTERN = "utf-8-sig", "cp1252"
# Those in which Excel saves CSV.
LATIN_PAGES = (WESTERN, "cp1250", "cp1254", "cp1257", "mac-roman")
CODE_PAGES = (*LATIN_PAGES, "cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "gb18030", "cp949", "big5")
OF_ANOTHER_SCRIPT = re.compile(rb"[\x80-\xff]{2}|([\x80-\xff][@-~]){3}")  # accents mostly stand alone
SIGNS = set("°µ£€¥¢½¼¾²©®™§±·«»•…\u2013\u2014\u2018\u2019\u201c\u201d\xa0\xd7".encode(WESTERN))  # of no language
WORD = re.compile(rb"(?:[\x80-\xff][@-~]?|[A-Za-z])+")  # a letter of two bytes may end in one of ASCII
MAX_WORDS, CHUNK_BYTES = 5000, 2**20


class Undecodable(Exception):
    """The message says why, after the place."""


def check_encoding(name: str) -> None:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise InputError(f"{name!r} is no encoding. Give a name such as utf-8, cp1251, gbk or shift_jis.") from None


def find_encoding(file: IO[bytes], legacy: str | None = None) -> str:
    """Unicode where the bytes are that. Otherwise `legacy`, or else the code page that chardet finds."""
    start = file.read(4)
    if marked := next((name for mark, name in MARKS.items() if start.startswith(mark)), None):
        return marked
    if legacy and b"\0" in start:  # as UTF-16 is, where it has no mark
        return legacy
    file.seek(0)
    words: dict[bytes, None] = {}
    first_stray, n_unicode, n_stray = 0, 0, 0
    for number, line in enumerate(file, 1):
        if line.isascii():
            continue
        text = line.decode(errors="replace")
        n_bad = text.count("\ufffd") - line.count("\ufffd".encode())
        # Two letters of a code page may pass for one of UTF-8, but seldom most of a line's.
        n_unicode += not n_bad or len(text) - len(text.encode("ascii", "ignore")) > 3 * n_bad
        if n_bad:
            first_stray, n_stray = first_stray or number, n_stray + 1
            found = WORD.findall(line[:CHUNK_BYTES]) if len(words) < MAX_WORDS else []
            words |= dict.fromkeys(filter(_tells, found))
    if not first_stray:
        return UTF8
    if legacy:
        return legacy
    if 3 * n_unicode >= n_stray or start.startswith(codecs.BOM_UTF8):
        raise Undecodable(f"line {first_stray}: this is in another encoding than the rest, which is UTF-8")
    return _code_page(b" ".join(words), first_stray)


def decode_text(content: bytes, encoding: str | None = None, legacy: str | None = None) -> str:
    encoding = encoding or find_encoding(io.BytesIO(content), legacy)
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = content[: error.start].decode(encoding, "replace").count("\n") + 1
        raise Undecodable(f"line {line}: this is not text in the encoding {encoding.removesuffix('-sig')}") from None


def _tells(word: bytes) -> bool:
    """A sign, or one letter alone, could be of any code page."""
    return len(word) > 1 and not word.isascii() and not SIGNS.issuperset(byte for byte in word if byte > 127)


def _code_page(words: bytes, line: int) -> str:
    """From the words that tell, since in a table the digits around them would drown them."""
    import chardet

    if not words:
        return WESTERN
    pages = CODE_PAGES if OF_ANOTHER_SCRIPT.search(words) else LATIN_PAGES
    found = chardet.detect_all(words, ignore_threshold=True, include_encodings=pages, compat_names=False)
    scores = {one["encoding"]: one["confidence"] for one in found if one["encoding"]} or {WESTERN: 0.0}
    best = max(scores, key=scores.__getitem__)
    rivals = [name for name in scores if 2 * scores[name] >= scores[best]]
    readings = {words.decode(name, "replace") for name in rivals}
    if words.decode(WESTERN, "replace") in readings:
        return WESTERN
    if len(readings) > 1:
        raise Undecodable(f"line {line}: this is not UTF-8, and its encoding could be {' or '.join(rivals[:3])}")
    return best
