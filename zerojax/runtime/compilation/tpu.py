"""The TPU compiler, in libtpu, kept from looking for a TPU or for the cloud."""

import faulthandler
import importlib.util
import os
from typing import Any

from zerojax.errors import InputError, RunError
from zerojax.runtime.compilation.topologies import Topology

_SECONDS_TO_LOAD = 120


def environment() -> dict[str, str]:
    """What the compiler's process needs. Refuses if the compiler is not installed."""
    if not (os.environ.get("TPU_LIBRARY_PATH") or importlib.util.find_spec("libtpu")):
        raise InputError(
            "Compiling for a TPU needs libtpu, which runs on x86-64 Linux. Install the `tpu` "
            'extra; from a checkout: pip install ".[tpu]"'
        )
    return {
        # Without these four, libtpu asks the cloud's metadata server which TPU it is.
        "TPU_SKIP_MDS_QUERY": "1",
        "TPU_ACCELERATOR_TYPE": "v5litepod-4",  # the host's, which need not be the target's
        "TPU_WORKER_HOSTNAMES": "localhost",
        "TPU_WORKER_ID": "0",
        "ALLOW_MULTIPLE_LIBTPU_LOAD": "1",  # a run may be using this machine's chips
    }


def describe(topology: Topology, count: int) -> list[Any]:
    """Devices that can be compiled for, and not run on."""
    from jax.experimental.topologies import get_topology_desc

    name = topology.name.replace("v5p", "v5")  # libtpu's name for it
    options: dict[str, Any] = {}
    if topology.chips == 1:  # by default a host has four
        options["chips_per_host_bounds"] = (1, 1, 1)
    if topology.chip.cores == 2:  # as in a real run, the two make one device
        options["chip_config_name"] = "megacore"
    faulthandler.dump_traceback_later(_SECONDS_TO_LOAD, exit=True)
    try:
        devices: list[Any] = get_topology_desc(name, "tpu", **options).devices
    except RuntimeError as error:
        raise InputError(
            f"The installed libtpu cannot describe {topology.name}: {error}"
        ) from error
    finally:
        faulthandler.cancel_dump_traceback_later()
    if len(devices) != topology.chips:
        raise RunError(f"libtpu gave {len(devices)} devices for the {topology.name} slice.")
    # pmap needs a host's devices side by side.
    return sorted(devices, key=lambda x: x.process_index)[:count]
