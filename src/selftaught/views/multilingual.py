"""The view of a text through the default network for other languages."""

from selftaught.base.saving import saved
from selftaught.data.samples import Samples
from selftaught.data.tables.records import texts_of
from selftaught.data.texts.languages import is_english
from selftaught.views.networks import multilingual
from selftaught.views.networks.hub import NetworkSpec
from selftaught.views.networks.windows import Reader
from selftaught.views.text_network import TextNetworkView


@saved("MultilingualView")
class Multilingual(TextNetworkView):
    """What a text means, whatever its language."""

    name = "multilingual"
    cost = 15.0
    is_essential = True  # terms alone can fit the labels well, and know nothing of a language that has none
    whitening = -0.3  # below 0, which plays down the minor directions: in this network they say little of a class
    window = multilingual.WINDOW

    @classmethod
    def network(cls) -> NetworkSpec:
        return multilingual.WEIGHTS

    @classmethod
    def reader(cls, download: bool) -> Reader:
        return multilingual.reader(download)

    @classmethod
    def suits(cls, samples: Samples) -> bool:
        return super().suits(samples) and not is_english(texts_of(samples.read(), samples.text_columns))
