"""Installs the project in the current folder as editable, and prints its name.

The arguments are a folder of build tools, the backend, and the backend's own paths.
pip does the same, but starts five interpreters and fetches the tools anew.
"""

import contextlib
import functools
import importlib
import os
import runpy
import site
import sys
import tempfile


def main(tools: str, backend: str, *backend_paths: str) -> None:
    sys.path[:0] = [*map(os.path.abspath, backend_paths), tools]
    site.addsitedir(tools)
    module, _, attributes = backend.partition(":")
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
        hooks = functools.reduce(getattr, filter(None, attributes.split(".")), importlib.import_module(module))
        wheel: str = hooks.build_editable(folder)
        sys.argv = ["installer", "--no-compile-bytecode", os.path.join(folder, wheel)]
        runpy.run_module("installer", run_name="__main__")
    print("\n" + wheel.partition("-")[0])


main(*sys.argv[1:])
