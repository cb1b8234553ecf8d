"""Go: the rules as functions of arrays, and the Env around them."""

from zerojax.envs.go.env import Go

__all__ = ["Go"]
