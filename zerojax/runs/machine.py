"""The machine that a run or an evaluation uses: its devices, memory and compile cache."""

import ctypes
import math
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
import psutil

from zerojax.config import Config
from zerojax.errors import InputError

_LEAST_LANES_A_CORE = 32


def choose_devices(config: Config) -> list[Any]:
    """The devices to train on. Call it before anything else starts JAX's backend.

    XLA spreads little of a small network, and none of a search, over a CPU's cores. So,
    unless the user has set the number of CPU devices, each core becomes a device.
    """
    games, batch, wanted = config.selfplay.games, config.train.batch_size, config.run.devices
    common = math.gcd(games, batch)
    if wanted is not None:
        _check_divisible(config, wanted)
    flags = os.environ.get("XLA_FLAGS", "")
    if jax.config.values["jax_num_cpu_devices"] < 0 and "host_platform_device_count" not in flags:
        most = max(1, min(_cores(), games // _LEAST_LANES_A_CORE))
        count = wanted or max(n for n in range(1, most + 1) if common % n == 0)
        with suppress(RuntimeError):  # the backend is running, and its devices stand
            jax.config.update("jax_num_cpu_devices", min(count, 256))

    devices = jax.local_devices()
    if wanted and wanted > len(devices):
        raise InputError(f"run.devices={wanted}, but JAX has {len(devices)}. Ask for fewer.")
    _check_divisible(config, wanted or len(devices))
    return devices[:wanted]


def size_in_bytes(tree: Any) -> int:
    return sum(math.prod(x.shape) * x.dtype.itemsize for x in jax.tree.leaves(tree))


def require_memory(needs: dict[str, int], devices: list[Any]) -> None:
    """Refuses a job whose parts cannot fit. Each part is described by how to shrink it."""
    limits = [(device.memory_stats() or {}).get("bytes_limit", 0) for device in devices]
    limit = sum(limits) if all(limits) else psutil.virtual_memory().total
    if sum(needs.values()) > limit:
        largest = max(needs, key=needs.__getitem__)
        raise InputError(
            f"This needs {sum(needs.values()) / 1e9:,.1f} GB of memory, and there is "
            f"{limit / 1e9:,.1f} GB. Most of it is for {largest}."
        )


def release_freed_memory() -> None:
    """glibc keeps what a checkpoint's threads have freed, so a run would creep upward."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def use_compile_cache() -> None:
    """Keeps compiled programs in the user's cache folder, unless JAX has been given another."""
    if jax.config.values["jax_compilation_cache_dir"] is None:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "zerojax"
        with suppress(OSError):  # with nowhere to write, compile each time
            cache.mkdir(mode=0o700, parents=True, exist_ok=True)
            jax.config.update("jax_compilation_cache_dir", str(cache))
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.3)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _check_divisible(config: Config, devices: int) -> None:
    sizes = {"train.batch_size": config.train.batch_size, "selfplay.games": config.selfplay.games}
    for key, size in sizes.items():
        if size % devices:
            raise InputError(
                f"{key}={size} is not divisible by the {devices} devices. "
                f"Use a multiple of {devices}, or another run.devices."
            )
