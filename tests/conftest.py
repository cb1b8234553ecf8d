import gc
import importlib.util
import itertools
import os
import shutil
import tempfile
from importlib import metadata
from pathlib import Path

import pytest
from hypothesis import settings

if importlib.util.find_spec("libtpu"):  # JAX would load it, and it would look for the cloud
    os.environ.setdefault("JAX_PLATFORMS", "cpu")
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "4")
# Compiling takes most of the tests' time, and their programs are too small to repay optimising.
_flags = (
    "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true"
    " --xla_cpu_parallel_codegen_split_count=1"
)
if metadata.version("jaxlib").startswith("0.10."):  # its older emitters take half the time
    _flags += " --xla_backend_extra_options=xla_cpu_disable_new_fusion_emitters=true"
os.environ.setdefault("XLA_FLAGS", _flags)
os.environ.setdefault("JAX_TRACEBACK_IN_LOCATIONS_LIMIT", "0")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each command would compile our source again
gc.set_threshold(100_000)  # tracing makes many objects that live long
# Workers and the commands they start share one fresh compile cache.
if "ZEROJAX_TEST_CACHE" not in os.environ:
    _cache = tempfile.TemporaryDirectory()
    os.environ["ZEROJAX_TEST_CACHE"] = _cache.name
os.environ["JAX_COMPILATION_CACHE_DIR"] = os.environ["ZEROJAX_TEST_CACHE"]
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.3"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
_tests = itertools.count()


def pytest_runtest_teardown():
    """Compiled programs hold memory maps, and the suite's are more than Linux allows a process."""
    maps = Path("/proc/self/maps")
    if next(_tests) % 5 == 0 and maps.exists() and maps.read_bytes().count(b"\n") > 45_000:
        import jax

        jax.clear_caches()
        gc.collect()


def pytest_sessionfinish():
    gc.freeze()  # or pytest would walk all of JAX's objects five times on its way out


@pytest.fixture(scope="session", autouse=True)
def programs_are_freed_only_between_tests():
    """Or a test that counts compilations could lose its programs half way."""
    from zerojax.runtime import machine

    machine.programs.allowed_growth = machine.Footprint(65_530, 2**40)


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    """A finished run of six iterations. Copy it before changing it."""
    import zerojax
    from tests.helpers import tiny

    out = tmp_path_factory.mktemp("tiny") / "run"
    zerojax.train(tiny(), out)
    return out


@pytest.fixture
def run(tiny_run, tmp_path):
    """A copy of `tiny_run`."""
    return shutil.copytree(tiny_run, tmp_path / "run")
