"""Gymnasium's spaces as sensors, branches and continuous actions. Arrays have a row a copy."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

from zerojax.config.spec import Spec
from zerojax.errors import InputError
from zerojax.runtime.hosted.host import Actions


def spec_of(observations: Space, actions: Space) -> Spec:
    sensors = [
        x.shape if isinstance(x, Box | MultiBinary) else (sum(_choices(x)),)
        for x in _parts(observations)
    ]
    boxes = [x for x in _parts(actions) if isinstance(x, Box)]
    for box in boxes:
        if not box.is_bounded():
            raise InputError(f"The actions {box} have no bounds, so they cannot be cut into bins.")
    branches = [size for x in _parts(actions) for size in _choices(x)]
    return Spec(tuple(sensors), tuple(branches), sum(box.low.size for box in boxes))


def readings(space: Space, batch: Any) -> list[np.ndarray]:
    """Of each sensor. A choice becomes one-hot, and a picture's bytes run from 0 to 1."""
    if isinstance(space, Dict | Tuple):
        return [x for key in _keys(space) for x in readings(space[key], batch[key])]
    batch = np.asarray(batch)
    if isinstance(space, Discrete | MultiDiscrete):
        columns = (batch - space.start).reshape(len(batch), -1).T
        hot = [x[:, None] == np.arange(n) for x, n in zip(columns, _choices(space), strict=True)]
        return [np.concatenate(hot, 1, dtype=np.float32)]
    is_bytes = isinstance(space, Box) and space.dtype == np.uint8 and space.high.max() == 255
    return [batch.astype(np.float32) / 255 if is_bytes else batch.astype(np.float32)]


def masks_of(branches: tuple[int, ...], info: dict[str, Any], count: int) -> list[np.ndarray]:
    """From `info["action_mask"]`, the branches end to end. A copy that gives none allows all."""
    legal = np.ones((count, sum(branches)), bool)
    if branches and "action_mask" in info:
        for copy in np.flatnonzero(info.get("_action_mask", legal[:, 0])):
            legal[copy] = np.hstack(info["action_mask"][copy])
    return np.split(legal, np.cumsum(branches, dtype=int), 1)[:-1]


def action_of(space: Space, actions: Actions) -> Any:
    """What a vector of environments with this action space takes."""
    return _take(space, iter(actions.discrete.T), iter(actions.continuous.T))


def _take(space: Any, discrete: Iterator[np.ndarray], continuous: Iterator[np.ndarray]) -> Any:
    if isinstance(space, Dict | Tuple):
        parts = {key: _take(space[key], discrete, continuous) for key in _keys(space)}
        return parts if isinstance(space, Dict) else tuple(parts.values())
    source = continuous if isinstance(space, Box) else discrete
    x = np.stack([next(source) for _ in np.ndindex(space.shape)], 1).reshape(-1, *space.shape)
    if not isinstance(space, Box):
        return (x + getattr(space, "start", 0)).astype(space.dtype)
    share = (x.astype(float) + 1) / 2
    x = (1 - share) * space.low + share * space.high
    return (x if space.low.dtype.kind == "f" else np.rint(x)).astype(space.dtype)


def _parts(space: Space) -> list[Any]:
    if isinstance(space, Dict | Tuple):
        return [part for key in _keys(space) for part in _parts(space[key])]
    if not isinstance(space, Box | Discrete | MultiDiscrete | MultiBinary):
        raise InputError(
            f"Cannot use a {type(space).__name__} space, which has no fixed shape. zerojax takes "
            "Box, Discrete, MultiDiscrete and MultiBinary, and a Tuple or Dict of them."
        )
    return [space]


def _keys(space: Dict | Tuple) -> list[Any]:
    return list(space.keys() if isinstance(space, Dict) else range(len(space)))


def _choices(space: Space) -> list[int]:
    """The sizes of a space's branches."""
    if isinstance(space, MultiBinary):
        return [2] * int(np.prod(space.shape))
    if isinstance(space, MultiDiscrete):
        return space.nvec.ravel().tolist()
    return [int(space.n)] if isinstance(space, Discrete) else []
