"""Hooks into the test runners as they are imported. It imports little, since most programs are no runner."""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType


def add_plugin(config: ModuleType) -> None:
    # PYTEST_PLUGINS would break any pytest that is started with another PYTHONPATH.
    vars(config)["default_plugins"] = (*config.default_plugins, "mm_pytest")


def watch_unittest(_: ModuleType) -> None:
    import mm_unittest

    mm_unittest.watch()


class Hooks:
    """A finder that calls a function once a module has been imported."""

    after: dict[str, Callable[[ModuleType], None]] = {"_pytest.config": add_plugin, "unittest": watch_unittest}

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name in self.after else None
        if spec and spec.loader and hasattr(spec.loader, "get_filename"):
            execute = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                execute(module)
                self.after[name](module)

            spec.loader.exec_module = exec_module
        return spec


def start() -> None:
    if "MM_TEST_SESSION" in os.environ:
        sys.meta_path.insert(0, Hooks())
    if '"Cover":[' in os.environ.get("MM_TEST_SESSION", "") or "MM_PYTHON_COVER" in os.environ:
        import mm_cover

        mm_cover.start()
    run_hidden_sitecustomize()


def run_hidden_sitecustomize() -> None:
    here = os.path.dirname(__file__)
    spec = PathFinder.find_spec("sitecustomize", [folder for folder in sys.path if folder != here])
    if spec and spec.loader:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)
