"""Colour profiles. Pixels are brought to sRGB, which pages show and networks were trained on."""

import functools
import io

from PIL import Image, ImageCms

from selftaught.base.rows import Array

MODES = {"RGB ": "RGB", "CMYK": "CMYK", "GRAY": "L"}  # by a profile's colour space


@functools.lru_cache(maxsize=16)
def transform_to_srgb(profile: bytes | None, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None where there is nothing to do. As in a viewer, a damaged or mismatched profile counts as none."""
    if not profile:
        return None
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        is_srgb = (source.profile.profile_description or "").startswith("sRGB")
        if is_srgb or MODES.get(source.profile.xcolor_space) != mode:
            return None
        shared = ImageCms.Flags.NOCACHE  # or threads could not share it
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=shared)
    except (OSError, ValueError, ImageCms.PyCMSError):
        return None


def plain_mode(image: Image.Image) -> str:
    """The mode of its colours, without palette or transparency."""
    return {"CMYK": "CMYK", "1": "L", "L": "L", "LA": "L"}.get(image.mode, "RGB")


def deep_to_srgb(pixels: Array, profile: bytes | None) -> Array:
    """For 16-bit colours, of which Pillow would keep 8."""
    if pixels.shape[2] != 3 or profile is None or transform_to_srgb(profile, "RGB") is None:
        return pixels
    from imagecodecs import cms_profile, cms_transform

    return cms_transform(pixels, profile, cms_profile("srgb"), colorspace="rgb", outcolorspace="rgb")
