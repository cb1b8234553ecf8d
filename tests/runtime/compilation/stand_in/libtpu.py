"""Stands in for libtpu: its slices are of CPU devices, so XLA's CPU compiler runs."""

import math
import os
import sys
import types


def get_library_path():
    return None


def get_topology_desc(name, platform, **options):
    import jax

    assert os.environ["JAX_PLATFORMS"] == "cpu"
    assert os.environ["TPU_SKIP_MDS_QUERY"] == "1"
    assert os.environ["TPU_WORKER_HOSTNAMES"] == "localhost"
    assert "TPU_HOST_BOUNDS" not in os.environ
    if name.startswith("v4"):
        print("Check failed: no such chip", file=sys.stderr, flush=True)
        os._exit(134)
    if name.startswith("v6e"):
        raise jax.errors.JaxRuntimeError("INVALID_ARGUMENT: too new")
    jax.config.update("jax_num_cpu_devices", math.prod(map(int, name.split(":")[1].split("x"))))
    return types.SimpleNamespace(devices=jax.devices())


# JAX imports libtpu as it starts, before anything has imported this module.
sys.modules["jax.experimental.topologies"] = sys.modules[__name__]
