"""What zerojax asks of pip."""

import tomllib

from packaging.requirements import Requirement

from tests.helpers import ROOT


def test_no_requirement_holds_jax_back():
    """JAX 0.12.2 needs ml-dtypes 0.7.0, and its CUDA plugin must have jaxlib's version."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    of_jax = {"jax", "jaxlib", "ml-dtypes", "numpy", "opt-einsum", "scipy"}
    ours = [x for x in map(Requirement, project["dependencies"]) if x.name in of_jax]
    assert {clause.operator for x in ours for clause in x.specifier} == {">="}
