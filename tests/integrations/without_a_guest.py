"""Uses each tree that the arguments name, in one process, since the libraries are slow to load."""

import importlib
import pkgutil
import sys

from typer.testing import CliRunner


def use(tree):
    for name in [name for name in sys.modules if name.partition(".")[0] == "zerojax"]:
        del sys.modules[name]
    sys.path.insert(0, tree)
    zerojax = importlib.import_module("zerojax")
    assert zerojax.__file__.startswith(tree)

    for module in pkgutil.walk_packages(zerojax.__path__, "zerojax."):
        if module.name != "zerojax.__main__":
            importlib.import_module(module.name)
    assert all(getattr(zerojax, name) for name in zerojax.__all__)
    assert all(zerojax.load_config(name) for name in zerojax.presets())
    assert zerojax.load_agent("tic_tac_toe").variables
    for command in ("--help", "experiment list", "info go7"):
        assert (
            not CliRunner().invoke(zerojax.cli.app.app, command, catch_exceptions=False).exit_code
        )


for tree in sys.argv[1:]:
    use(tree)
