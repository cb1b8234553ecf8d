"""Gymnasium's environments."""

from pathlib import Path

from zerojax.guests import Guest

GUEST = Guest(
    presets=(Path(__file__).with_name("presets"),),
    own_keys={"gym": ("env.id",)},
    hosts={"gym": f"{__name__}.environment:GymEnv"},
)
