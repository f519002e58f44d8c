"""The view of an image as its pixels."""

from selftaught.base.saving import saved
from selftaught.views.shapes import ShapeView


@saved("PixelsView")
class Pixels(ShapeView):
    """The pixels' principal components, which serve where images are aligned and evenly lit."""

    name = "pixels"
    cost = 0.1
