"""How models that were first saved in format 1 predict. No fit makes these types."""

from copy import copy
from typing import Any, NamedTuple

import numpy as np

from selftaught.base.rows import Array
from selftaught.base.saving import BY_TYPE, saved
from selftaught.model.ensemble import Ensemble
from selftaught.model.index import Placement
from selftaught.model.scorer import vote_shares
from selftaught.views.transformers.hub_model import load_network, processor_settings, require_pytorch
from selftaught.views.transformers.pretrained import PretrainedFeatures


@saved("Format1Votes")
class Votes(NamedTuple):
    guesses: Array
    n_classes: int
    floor: float

    def scores(self, placed: Placement) -> Array:
        return np.log(vote_shares(placed.votes, self.guesses, self.n_classes) + self.floor)


@saved("Format1Ensemble")
class UnsmoothedEnsemble(Ensemble):
    def _compared(self, placed: Any) -> list[Array]:
        return [here.points for here in placed]


@saved("Format1PretrainedFeatures", *BY_TYPE[PretrainedFeatures].fields, unsaved_settings=("download", "device"))
class UnpinnedPretrainedFeatures(PretrainedFeatures):
    """Its normalisation and its pooling were not saved, so they are read from the network, until it is fitted again."""

    def _map(self, X: Array) -> Array:
        if self.normalization_ is not None:
            return super()._map(X)
        require_pytorch()
        network, pinned = load_network(self._fitted_folder(), self.device), copy(self)
        stated = processor_settings(network.folder)
        mean, deviation = (np.array(stated.get(name, 0.5), np.float32) for name in ("image_mean", "image_std"))
        pinned.normalization_ = mean, deviation
        pinned.pooling_ = "class token" if network.has_class_token(network.run(pinned._preprocess(X[:1]))) else "pooler"
        return pinned._map(X)
