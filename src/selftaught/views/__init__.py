"""Views: the ways to turn samples into unit vectors. To add one, write its class and name it here."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from selftaught.views.view import View

# By name, so that the command line can list them without importing them.
VIEWS = {
    "patches": "patches.Patches",
    "contrast": "contrast.Contrast",
    "pixels": "pixels.Pixels",
    "texture": "texture.Texture",
    "dinov2": "dinov2.Dinov2",
    "standardized": "vectors.Standardized",
    "raw": "vectors.Raw",
    "whitened": "vectors.Whitened",
    "latent": "latent.Latent",
    "columns": "columns.Columns",
    "words": "terms.Words",
    "characters": "terms.Characters",
    "minilm": "minilm.MiniLM",
}


def feature_names() -> tuple[str, ...]:
    """What `features` may be, beside a transformer."""
    return ("auto", "learned", "pretrained", *VIEWS)


def view_type(name: str) -> "type[View]":
    module, _, title = VIEWS[name].partition(".")
    return getattr(import_module(f"{__name__}.{module}"), title)


def network_views() -> list[str]:
    return [name for name in VIEWS if view_type(name).network() is not None]
