"""`presets` and `config`."""

from dataclasses import asdict

import zerojax
from zerojax.cli.common import AsJson, Overrides, Source, report


def presets(as_json: AsJson = False) -> None:
    """List the presets."""
    found = zerojax.presets()
    report(found, as_json, (f"{name:16}{summary}" for name, summary in found.items()))


def config(source: Source, overrides: Overrides = None, as_json: AsJson = False) -> None:
    """Print a config, with every key."""
    from zerojax.config.loading import to_yaml
    from zerojax.envs.registry import find_game

    loaded = zerojax.load_config(source, *overrides or ())
    find_game(loaded.env.name)
    report(asdict(loaded), as_json, to_yaml(loaded).splitlines())
