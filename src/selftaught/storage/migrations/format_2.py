"""Format 2, migrated to format 3. This file is frozen: it names no class and reads no constant of the library."""

from typing import Any

from selftaught.storage.entries import Entry, map_entries

KEYS = {"Beliefs": "Ensemble", "Opinion": "SpaceModel", "Plan": "SpaceSpec", "Scorer": "LinearScorer"}
FIELDS = {"beliefs_": "ensemble_", "opinions": "models", "hedge": "smoothing", "plans": "specs"}
FIELDS |= {"sharpness": "inverse_temperature", "sharpness_": "inverse_temperature_"}
FIELDS |= {"most_characters": "max_characters", "layout_": "schema_", "recipe_": "pool_key_"}


def migrate(model: Any, notes: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    metadata = {"signature" if name == "recipe" else name: note for name, note in notes.items()}
    if signature := metadata.get("signature"):
        metadata["signature"] = signature.replace("('combined',", "('learned',")
    if (columns := metadata.get("columns")) and not columns[0].startswith("# of "):  # the mark of NumPy's header
        metadata["columns"] = [columns[0].removeprefix("# "), *columns[1:]]
    return map_entries(_migrate_entry, model), metadata


def _migrate_entry(entry: Entry) -> Entry:
    key, settings = KEYS.get(entry.key, entry.key), entry.settings
    state = {FIELDS.get(name, name): value for name, value in entry.state.items()}
    if key == "LinearScorer" and (term := state.pop("vote_term")) is not None:
        weight = term.state.pop("weight")
        votes = Entry("Format1Votes", {}, term.state | {"n_classes": len(state["offsets"])})
        return Entry("ScorerSum", {}, {"terms": ((1.0, Entry(key, {}, state)), (weight, votes))})
    if key == "Ensemble" and not state.pop("compares_smoothed"):
        key = "Format1Ensemble"
    if key == "PretrainedFeatures" and state and state["normalization_"] is None:
        key = "Format1PretrainedFeatures"
    if key == "FewLabelClassifier" and settings["features"] == "combined":  # it keeps its views until a new fit
        settings = settings | {"features": "learned"}
    return Entry(key, settings, state)
