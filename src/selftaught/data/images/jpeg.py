"""Whether a JPEG will decode, without decoding it. A decoder fails on bad markers and tables, but takes any pixels."""

import functools
import io
import re

from PIL import Image

JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"
MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # those others belong to the pixels
FRAMES, TABLES_AND_SCANS = (0xC0, 0xC1, 0xC2), (0xC4, 0xDA, 0xDB, 0xDD)
REMARKS = (*range(0xE0, 0xF0), 0xFE)
MAX_SIDE = 65_500


def is_sound(content: bytes) -> bool:
    """It tries a file with the same tables and one pixel. False also for one of a rare kind."""
    parts, end = [JPEG_START], len(JPEG_START)
    while (marker := MARKER.search(content, end)) and marker[0] != JPEG_END:
        end = marker.end() + int.from_bytes(content[marker.end() : marker.end() + 2])
        code, part = marker[0][1], content[marker.start() : end]
        if code in FRAMES and max(int.from_bytes(part[5:7]), int.from_bytes(part[7:9])) <= MAX_SIDE:
            parts.append(part[:5] + b"\0\1\0\1" + part[9:])
        elif code in TABLES_AND_SCANS:
            parts.append(part)
        elif code not in REMARKS:
            return False
    return marker is not None and _decodes(b"".join([*parts, JPEG_END]))


@functools.lru_cache(maxsize=64)  # a camera uses few tables
def _decodes(content: bytes) -> bool:
    try:
        Image.open(io.BytesIO(content), formats=["JPEG"]).load()
    except Exception:  # of any type
        return False
    return True
