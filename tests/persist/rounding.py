"""How far a recorded answer may lie from this processor's."""

import numpy as np
from scipy import sparse

from tests.persist.models import probe_for

TOLERANCE = 2e-3  # float32 products round differently from one processor to the next
N_NUDGES = 2000


def rounding_spreads(model):
    """For a robust model, how far each entry of its answers moves when the probe changes in its last bit.

    Its weights are relative to a low quantile of the errors. The digits' blank backgrounds bring that
    near zero, and each reweighting then magnifies rounding. Four of the six probes' probabilities
    hardly move, so one wide tolerance would hide faults that this does not.
    """
    if not getattr(model, "robust", False):
        return {}
    probe = probe_for(model)
    steps = np.random.default_rng(0).integers(-1, 2, (N_NUDGES, *probe.shape))
    nudged = (probe * (1 + steps * np.finfo(probe.dtype).eps)).astype(probe.dtype)
    spreads = {}
    for field, values in vars(model.predict_details(np.concatenate(nudged))).items():
        values = values.toarray() if sparse.issparse(values) else values
        if values.dtype.kind == "f":
            spreads[f"new {field}"] = np.ptp(values.reshape(N_NUDGES, len(probe), *values.shape[1:]), axis=0)
    return spreads | {"output": spreads["new probabilities"]}


def assert_alike_but_for_rounding(found, expected, spreads, field):
    assert found.shape == expected.shape, field
    unexplained = np.maximum(np.abs(found - expected) - spreads.get(field, 0), 0)
    np.testing.assert_allclose(unexplained, 0, atol=TOLERANCE, err_msg=field)
