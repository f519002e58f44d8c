"""Views: the ways to turn samples into unit vectors. To add one, write its class and name it here."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from selftaught.views.view import View

# By name, so that the command line can list them without importing them.
VIEWS = {
    "patches": "selftaught.views.patches:Patches",
    "contrast": "selftaught.views.contrast:Contrast",
    "pixels": "selftaught.views.pixels:Pixels",
    "texture": "selftaught.views.texture:Texture",
    "gradients": "selftaught.views.gradients:Gradients",
    "dinov2-140": "selftaught.views.dinov2:SmallDinov2",
    "dinov2": "selftaught.views.dinov2:Dinov2",
    "siglip": "selftaught.views.siglip:Siglip",
    "standardized": "selftaught.views.vectors:Standardized",
    "raw": "selftaught.views.vectors:Raw",
    "whitened": "selftaught.views.vectors:Whitened",
    "latent": "selftaught.views.latent:Latent",
    "columns": "selftaught.views.columns:Columns",
    "words": "selftaught.views.terms:Words",
    "characters": "selftaught.views.terms:Characters",
    "multilingual": "selftaught.views.multilingual:Multilingual",
    "minilm": "selftaught.views.minilm:MiniLM",
    "opening": "selftaught.views.opening:Opening",
    "sound-patches": "selftaught.views.sound_patches:SoundPatches",
    "mfcc": "selftaught.views.mfcc:Mfcc",
    "whisper-early": "selftaught.views.whisper:WhisperEarly",
    "whisper-late": "selftaught.views.whisper:WhisperLate",
}


def feature_names() -> tuple[str, ...]:
    """What `features` may be, beside a transformer."""
    return ("auto", "learned", "pretrained", *VIEWS)


def view_type(name: str) -> "type[View]":
    return resolve_name(VIEWS[name])


def network_views() -> list[str]:
    return [name for name in VIEWS if view_type(name).network() is not None]
