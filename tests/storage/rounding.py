"""How far a recorded answer may lie from this processor's."""

import copy
from collections import defaultdict

import numpy as np
from scipy import sparse

from tests.storage.models import probe_for

TOLERANCE = 2e-3  # float32 products round differently from one processor to the next
N_DICTIONARIES = 50
N_PROBES = 40  # for each dictionary


def rounding_spreads(model):
    """For a robust model, how far each entry of its answers moves when the probe's and atoms' last bits change.

    Its weights are relative to a low quantile of the errors. The digits' blank backgrounds bring that
    near zero, and each reweighting then magnifies rounding. Most of the six probes' probabilities
    hardly move, so one wide tolerance would hide faults that this does not.
    """
    if not getattr(model, "robust", False):
        return {}
    rng = np.random.default_rng(0)
    probe = probe_for(model)
    twin = copy.copy(model)
    trials = defaultdict(list)
    for _ in range(N_DICTIONARIES):
        twin.components_ = nudge(model.components_, rng)
        details = twin.predict_details(nudge(np.tile(probe, (N_PROBES, 1)), rng))
        for field, values in vars(details).items():
            values = values.toarray() if sparse.issparse(values) else values
            if values.dtype.kind == "f":
                trials[f"new {field}"].extend(np.split(values, N_PROBES))
    spreads = {field: np.ptp(values, axis=0) for field, values in trials.items()}
    return spreads | {"output": spreads["new probabilities"]}


def nudge(values, rng):
    steps = rng.integers(-1, 2, values.shape)
    return (values * (1 + steps * np.finfo(values.dtype).eps)).astype(values.dtype)


def assert_alike_but_for_rounding(found, expected, spreads, field):
    assert found.shape == expected.shape, field
    np.testing.assert_array_equal(np.isnan(found), np.isnan(expected), err_msg=field)
    unexplained = np.fmax(np.abs(found - expected) - spreads.get(field, 0), 0)
    if field.endswith("residual_ratio"):  # it runs into the hundreds, and its rounding grows with it
        unexplained /= expected
    np.testing.assert_allclose(unexplained, 0, atol=TOLERANCE, err_msg=field)
