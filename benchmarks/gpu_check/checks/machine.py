"""The first step of every stage."""

import os
import platform
from importlib import metadata

import jax

import zerojax
from benchmarks.gpu_check.checks.configs import go9_gpu
from benchmarks.gpu_check.context import Context, require
from benchmarks.gpu_check.step import Figures

_PACKAGES = "jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "mctx", "numpy"


def describe(context: Context) -> Figures:
    """Names the device and the versions. It fails if JAX has fallen back to the CPU."""
    go9_gpu(context)  # refuses bad overrides
    device = jax.devices()[0]
    require(
        context.rehearsal or device.platform != "cpu",
        "JAX finds no GPU or TPU. Install its plugin, or rehearse on the CPU with REHEARSE=1.",
    )
    return {
        "platform": device.platform,
        "device": device.device_kind,
        "devices": jax.device_count(),
        "cores": os.cpu_count(),
        "python": platform.python_version(),
        "zerojax": zerojax.__version__,
        **{name: metadata.version(name) for name in _PACKAGES},
    }
