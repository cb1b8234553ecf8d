"""Lets a `flax.nnx` module serve as a network or a model."""

import functools
from collections.abc import Callable
from typing import Any

from flax import nnx

from zerojax.networks.model import Model

_MODEL_METHODS = (
    *("represent", "dynamics", "predict", "predict_auxiliary", "project", "reconstruct"),
    *("afterstate", "predict_afterstate", "resolve", "encode", "forecast", "amend"),
)


def to_linen(module: type[nnx.Module], contract: type) -> type:
    """Returns a subclass of `contract`, with those of its methods that the NNX module defines."""

    def build(rngs: nnx.Rngs, **fields: Any) -> nnx.Module:
        # Linen makes the weights from a `params` key alone, which must serve every stream.
        rngs = rngs if "default" in rngs else nnx.Rngs(rngs.params())
        return module(**fields, rngs=rngs)  # type: ignore[call-arg]

    def setup(self: Any) -> None:
        fields = {"config": self.config, "env": self.env, "head_shapes": self.head_shapes}
        self.nnx = nnx.bridge.ToLinen(functools.partial(build, **fields), metadata_fn=None)

    own = set(dir(module)) & set(_MODEL_METHODS if issubclass(contract, Model) else ["__call__"])
    methods = {name: _bridged(getattr(module, name)) for name in own}
    declared = {name: getattr(module, name) for name in {"default_coding"} & set(dir(module))}
    return type(module.__name__, (contract,), {"setup": setup, **methods, **declared})


def _bridged(method: Callable) -> Callable:
    def in_mode(module: nnx.Module, *arguments: Any) -> Any:
        is_training = arguments[-1] is True  # a method that takes `training` takes it last
        (module.train if is_training else module.eval)()
        return method(module, *arguments)

    @functools.wraps(method)  # so that an error names the user's own lines
    def call(self: Any, *arguments: Any) -> Any:
        return self.nnx(*arguments, nnx_method=in_mode)

    return call
