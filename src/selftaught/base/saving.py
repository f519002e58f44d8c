"""How a type says what a model file keeps of it."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T", bound=type)
INPUT_FIELDS = ("n_features_in_", "feature_names_in_", "sample_shape_", "pixel_peak_", "pixel_scale_")


class SavedType(NamedTuple):
    key: str
    type: Any
    fields: tuple[str, ...]
    settings: tuple[str, ...] | None
    unsaved_settings: tuple[str, ...]


BY_KEY: dict[str, SavedType] = {}
BY_TYPE: dict[type, SavedType] = {}


def saved(
    key: str, *fields: str, settings: tuple[str, ...] | None = None, unsaved_settings: tuple[str, ...] = ()
) -> Callable[[T], T]:
    """Let model files hold this class under `key`.

    A record is kept as the fields that it declares. An estimator is kept as the attributes `fields` and all
    its settings, or only those that `settings` names, but for `unsaved_settings`.

    Key and fields are part of the file format. Every constant that prediction uses belongs among them.
    """

    def register(cls: T) -> T:
        BY_KEY[key] = BY_TYPE[cls] = SavedType(key, cls, fields or _declared_fields(cls), settings, unsaved_settings)
        return cls

    return register


def unsaved(default: Any = None) -> Any:
    """A dataclass's field that lasts only as long as the process."""
    return dataclasses.field(default=default, kw_only=True, repr=False, metadata={"unsaved": True})


def saved_settings(value: Any) -> dict[str, Any]:
    settings = value.get_params(deep=False) if hasattr(value, "get_params") else {}
    saved = BY_TYPE[type(value)]
    return {name: settings[name] for name in saved.settings or settings if name not in saved.unsaved_settings}


def saved_fields(value: Any) -> dict[str, Any]:
    """Those that it has: an estimator that is not fitted has none."""
    return {name: getattr(value, name) for name in BY_TYPE[type(value)].fields if hasattr(value, name)}


def saved_parts(value: Any) -> Iterator[Any]:
    """Every object of a saved type within the value, itself included."""
    if type(value) in BY_TYPE:
        yield value
        value = saved_fields(value)
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from saved_parts(item)


def _declared_fields(record: Any) -> tuple[str, ...]:
    if not dataclasses.is_dataclass(record):
        return record._fields
    return tuple(field.name for field in dataclasses.fields(record) if "unsaved" not in field.metadata)
