"""Brings the arrays of a checkpoint or an agent file that 0.1.0 wrote into today's names."""

import re
from typing import Any

import numpy as np

from zerojax.runtime.storage import by_name

# The optimiser was one flat chain. Now it is clipping, and then the optimiser's own chain.
_MOVED = {
    r"(?<=\.optimizer\.)1\.0\.(?=count|mu|nu)": "1.",  # AdamW
    r"(?<=\.optimizer\.)1\.1\.0\.(?=trace)": "2.",  # SGD
}


def migrated(arrays: dict[str, Any], template: Any) -> dict[str, Any]:
    """Supplies each array that `template` has and that was once stored otherwise, or not at all."""
    arrays = dict(arrays)
    for name in by_name(template).keys() - arrays.keys():
        if f".{name}".endswith((".scales.value", ".scales.reward")):  # MuZero's were fixed at 1
            arrays[name] = np.ones((), np.float32)
        if name == "state.learner.laps":
            arrays[name] = np.zeros((), np.int32)
        if name.endswith(".bits") and (old := name.removesuffix(".bits")) in arrays:
            flags = arrays.pop(old)  # a replay's booleans once took a byte each
            arrays[name] = np.packbits(flags.reshape(*flags.shape[:2], -1), -1)
        for now, then in _MOVED.items():
            if (old := re.sub(now, then, name)) in arrays and old != name:
                arrays[name] = arrays.pop(old)
    return arrays
