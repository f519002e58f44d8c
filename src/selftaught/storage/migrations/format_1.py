"""Format 1, migrated to format 2.

This file is frozen. It names no class and reads no constant of the library, since those may change:
every number here is what format 1's code had built in, and so left out of its files.
"""

import secrets
from typing import Any

import numpy as np

from selftaught.storage.entries import Entry, map_entries

RECORDS = {"Additions", "Blend", "Candidate", "Details", "Evidence", "Linear", "Pool", "SVM"}
CLASSIFIER_CONSTANTS = {"unsure_margin_": 0.5}
SRC_CONSTANTS = CLASSIFIER_CONSTANTS | {
    "sharpness_": 10,
    "residual_floor_": 1e-6,
    "robust_settings_": {
        "rounds": (30, 8, 8, 8, 8, 8, 8, 8, 8),
        "code_stiffness": 0.03,
        "pixel_threshold": 0.1,
        "error_quantile": 0.3,
        "error_multiple": 3.0,
        "error_floor": 1e-3,
    },
}
CONSTANTS: dict[str, dict[str, Any]] = {
    "BootstrappedSRC": SRC_CONSTANTS,
    "FewLabelClassifier": CLASSIFIER_CONSTANTS,
    "GraphClassifier": CLASSIFIER_CONSTANTS | {"sharpness_": 6.0},
    "PatchFeatures": {"flat_variance_": 0.1},
    "PretrainedFeatures": {
        "interpolation_": "bilinear",
        "channel_order_": (0, 1, 2),
        "normalization_": None,  # read from the network's folder
        "byte_range_above_": 1.5,
        "pooling_": "class token or pooler",
    },
    "SelfTaughtClassifier": CLASSIFIER_CONSTANTS,
    "SparseRepresentationClassifier": SRC_CONSTANTS,
}


def migrate(model: Any, notes: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    model = map_entries(_migrate_entry, model)
    if model.key == "FewLabelClassifier" and "digests" in notes:  # those of `fit --unlabeled` were not noted
        model.state["pool_"].state["digests"][: len(notes["digests"])] = notes["digests"]
    return model, {name: note for name, note in notes.items() if name != "baseline"}  # it was fitted on pixels


def _migrate_entry(entry: Entry) -> Any:
    key, settings, state = entry
    if key in RECORDS:  # their fields were filed as settings
        settings, state = {}, settings
    elif not state:  # an estimator that is not fitted
        return entry
    state = {name: value for name, value in state.items() if name != "rewind_"} | CONSTANTS.get(key, {})
    match key:
        case "Pool":
            return _index(state)
        case "Candidate":
            del state["score"]
            state["share"] = 0.0
        case "Embedding":
            return {settings["kind"]: _view(settings["kind"], state)}
        case "CombinedEmbedding":
            return state["parts_"][0] | state["parts_"][1]
        case "FewLabelClassifier":
            return Entry(key, settings, _few_label(state))
        case "PretrainedFeatures":
            side = state.pop("image_size_")
            state["input_size_"] = side, side
        case "GraphClassifier":
            state["index_"] = state.pop("pool_")
            state["outlier_threshold_"] = float(np.quantile(state["index_"].state["isolation"], 0.98))
    return Entry(key, settings, state)


def _record(key: str, /, **fields: Any) -> Entry:
    return Entry(key, {}, fields)


def _index(old: dict[str, Any]) -> Entry:
    cells = None if old["cells"] is None else _record("Cells", centres=old["cells"], n_searched=16)
    return _record("PoolIndex", **old | {"cells": cells}, n_voters=6, falloff=4.0)


def _scorer(blend: dict[str, Any]) -> Entry:
    """Five sources of scores were kept apart, with a weight for each: Poisson's, the neighbours' and three linear."""
    evidence = blend["evidence"].state
    poisson_weight, vote_weight, *linear_weights = blend["weights"].tolist()
    models = [(weight, model.state) for weight, model in zip(linear_weights, evidence["linear"], strict=True)]
    return _record(
        "Scorer",
        offsets=sum(weight * model["offsets"] for weight, model in models),
        table=poisson_weight * evidence["poisson"],
        plain=sum(weight * model["weights"] for weight, model in models),
        smoothed=None,
        vote_term=_record("VoteTerm", guesses=evidence["guesses"], weight=vote_weight, floor=0.02),
    )


def _view(kind: str, old: dict[str, Any]) -> Entry:
    key, axes = f"{kind.title()}View", _record("Axes", mean=old["mean_"], matrix=old["projection_"])
    if kind == "whitened":
        return _record(key, axes=axes)
    if kind in ("standardized", "raw"):
        return _record(key, axes=axes, radius=old["radius_"])
    return _record(
        key, decoded_size=old["sample_shape_"][:2], size=old["size_"], extractor=old["extractor_"], axes=axes
    )


def _few_label(old: dict[str, Any]) -> dict[str, Any]:
    views, transformer, candidates = old.pop("embedding_"), old.pop("extractor_"), old.pop("candidates_")
    if transformer is not None:
        identity = secrets.token_hex(16)  # nothing is stored under any fingerprint yet
        views = {
            name: _record("TransformedView", transformer=transformer, identity=identity, inner=inner)
            for name, inner in views.items()
        }
    n_samples = len(old["transduction_"])
    candidates[0].state["share"] = 1.0
    plan = _record("Plan", views=tuple(views), graph=candidates[0].state["graph"])
    choice = _record(
        "Choice", views=views, plans=(plan,), candidates=candidates, reason=old.pop("choice_"), n_samples=n_samples
    )
    pool = _record(
        "Pool",
        choice=choice,
        spaces=(_record("Space", index=old.pop("pool_"), nodes=old.pop("nodes_")),),
        rows=old.pop("graph_rows_"),
        digests=np.zeros(n_samples, np.uint64),
        blank=old.pop("blank_"),
    )
    blend, labeled_rows = old.pop("blend_").state, old.pop("labeled_rows_")
    reached = blend["evidence"].state["reached"]
    opinion = _record(
        "Opinion", scorer=_scorer(blend), share=1.0, labeled_nodes=old.pop("labeled_nodes_"), reached=reached
    )
    beliefs = _record(
        "Beliefs",
        opinions=(opinion,),
        offsets=blend["offsets"],
        hedge=0.0,
        base_rates=np.zeros(len(old["classes_"])),
        labeled_rows=labeled_rows,
        suspect=old.pop("suspect_")[labeled_rows],
        novelty_threshold=np.inf,
        compares_smoothed=False,
    )
    unmeasured = {"novel": np.zeros(n_samples, bool), "novelty": np.full(n_samples, np.nan)}
    old["pool_details_"] = _record("FewLabelDetails", **old["pool_details_"].state, **unmeasured)
    del old["signature_"]
    kind = "image" if len(old["sample_shape_"]) > 1 else "vector"
    return old | {"pool_": pool, "beliefs_": beliefs, "recipe_": None, "sample_kind_": kind, "layout_": None}
