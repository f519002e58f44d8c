"""A program that turns the HEIF file on its input into a line with the photo's size, and a smaller PNG.

The decoder can crash on a damaged file, so it gets a process of its own. To start quickly, it imports nothing of ours.
"""

import io
import sys

from PIL import Image


def convert(least_side: int) -> None:
    from pillow_heif import register_heif_opener

    register_heif_opener(thumbnails=False, depth_images=False)
    photo = Image.open(io.BytesIO(sys.stdin.buffer.read()), formats=["HEIF"])
    photo.load()  # the main image, upright
    smaller, png = photo.reduce(max(1, min(photo.size) // least_side)), io.BytesIO()
    smaller.save(png, "png", compress_level=0, icc_profile=photo.info.get("icc_profile"))
    sys.stdout.buffer.write(f"{photo.height} {photo.width}\n".encode() + png.getvalue())


if __name__ == "__main__":
    convert(int(sys.argv[1]))
