"""From a preset or a YAML file, and `key=value` overrides, to a checked `Config`."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

import yaml
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from zerojax.config.schema import Config
from zerojax.config.validation import BUDGETS, validate, walk
from zerojax.errors import InputError, unknown

MAX_FILE_BYTES = 2**16

_FIELDS = {name: field for name, field, _ in walk(Config())}
_TYPE_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}

# The wheel carries a copy of the checkout's configs/.
_IN_WHEEL = Path(__file__).with_name("presets")
_PRESETS = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[2] / "configs"


def presets() -> dict[str, str]:
    """Each preset's name, with the comment on its first line."""
    return {
        path.stem: path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")
        for path in sorted(_PRESETS.glob("*.yaml"))
    }


def load_config(source: str | os.PathLike[str], *overrides: str) -> Config:
    """Reads a preset or a YAML file, then applies overrides such as `"search.simulations=32"`.

    A file may start from a preset or another file, with `base: NAME`.
    """
    return _build([*_read_layers(os.fspath(source), Path(), ())], overrides)


def from_dict(values: Mapping[str, Any], *overrides: str) -> Config:
    """The inverse of `dataclasses.asdict`. Keys that are left out take their defaults."""
    return _build([dict(_leaves(values))], overrides)


def to_yaml(config: Config) -> str:
    return OmegaConf.to_yaml(asdict(config))


def _read_layers(source: str, folder: Path, seen: tuple[Path, ...]) -> Iterator[dict[str, Any]]:
    """The settings of a file's bases, and then its own."""
    path = _PRESETS / f"{source}.yaml" if source in presets() else folder / source
    if not os.path.isfile(path):
        raise unknown("preset or config file", source, presets())
    if path.resolve() in seen:
        raise InputError(f"{path} is its own base. Break the cycle of `base:` keys.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over {MAX_FILE_BYTES // 1024} KiB, too large for a config.")
    try:
        with path.open("rb") as file:
            values = OmegaConf.to_container(OmegaConf.load(file))
    except (OSError, yaml.YAMLError, OmegaConfBaseException, RecursionError) as error:
        raise InputError(f"Cannot read {path} as YAML: {error}") from error
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold `key: value` lines, not a list.")
    if "base" in values:
        yield from _read_layers(str(values.pop("base")), path.parent, (*seen, path.resolve()))
    yield dict(_leaves(values))


def _parse_override(text: str) -> dict[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"'{text}' is no override. Write key=value, as in search.simulations=32.")
    name = name.strip()
    if name in _FIELDS and _FIELDS[name].type in (str, str | None) and value != "null":
        return {name: value}  # as typed: YAML would read the folder 007 as the number 7
    try:
        parsed = OmegaConf.to_container(OmegaConf.from_dotlist([f"value={value}"]))
    except (yaml.YAMLError, OmegaConfBaseException) as error:
        raise InputError(f"Cannot read the value in '{text}': {error}") from error
    return {name: cast(dict, parsed)["value"]}


def _leaves(values: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, dict) and value:
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _build(layers: list[dict[str, Any]], overrides: tuple[str, ...]) -> Config:
    merged = OmegaConf.structured(Config)
    for layer in [*layers, *(dict(_leaves(_parse_override(text))) for text in overrides)]:
        if any(layer.get(name) is not None for name in BUDGETS):
            layer = dict.fromkeys(BUDGETS) | layer
        for name, value in layer.items():
            _set(merged, name, value)
    try:
        config = cast(Config, OmegaConf.to_object(merged))
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key}: {str(error).splitlines()[0]}") from error
    validate(config)
    return config


def _set(merged: DictConfig, name: str, value: Any) -> None:
    if name.startswith("env.options."):
        OmegaConf.update(merged, name, value)
        return
    if name not in _FIELDS:
        raise _unknown_key(name)
    kind = _FIELDS[name].type
    if kind in (int, int | None) and isinstance(value, float) and value.is_integer():
        value = int(value)  # run.frames=1e6
    try:
        OmegaConf.update(merged, name, value)
    except (OmegaConfBaseException, OverflowError) as error:
        wanted = next((n for t, n in _TYPE_NAMES.items() if kind in (t, t | None)), "a mapping")
        raise InputError(f"{name} must be {wanted}, not {value!r}.") from error


def _unknown_key(name: str) -> InputError:
    if inside := [key for key in _FIELDS if key.startswith(f"{name}.")]:
        return InputError(f"'{name}' is a section. Set one of its keys, such as {inside[0]}.")
    misplaced = [key for key in _FIELDS if key.endswith("." + name.rpartition(".")[2])]
    if misplaced:
        return InputError(f"Unknown key '{name}'. Did you mean '{misplaced[0]}'?")
    return unknown("key", name, _FIELDS, "`zerojax config PRESET` prints every key.")
