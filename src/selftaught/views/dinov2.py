"""The views of an image through the default pretrained network."""

from dataclasses import dataclass

from selftaught.base.rows import Array
from selftaught.base.saving import saved
from selftaught.views.image_network import ImageNetworkView
from selftaught.views.networks import dinov2
from selftaught.views.networks.hub import NetworkSpec


@saved("SmallDinov2View")
@dataclass(eq=False)
class SmallDinov2(ImageNetworkView):
    """DINOv2's summary of the image, stretched to 140 pixels. It serves for a large pile of photos."""

    name = "dinov2-140"
    cost = 20.0
    side = dinov2.SMALL_SIDE
    usual_token_weights = (1.0, 0.6)  # of the class token, and of the mean patch token

    @classmethod
    def network(cls) -> NetworkSpec:
        return dinov2.WEIGHTS

    def summarise(self, image: Array) -> Array:
        return dinov2.summarise_image(image, self.download)


@saved("Dinov2View")
class Dinov2(SmallDinov2):
    """The same at 224 pixels, which takes nearly three times as long, and tells hard classes apart better."""

    name = "dinov2"
    cost = 50.0
    side = dinov2.IMAGE_SIDE
    refines = SmallDinov2.name
