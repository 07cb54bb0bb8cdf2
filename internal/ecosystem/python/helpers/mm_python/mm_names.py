"""Prints the names that the given files use, or import from the project's own modules, and that nothing defines.

It says nothing where names may be made at run time, or where the code is ready for the error.
"""

from __future__ import annotations

import ast
import builtins
import functools
import glob
import os
import re
import symtable
import sys
import warnings
from collections.abc import Iterator

# _ is what gettext installs.
IMPLICIT = {*dir(builtins), "_", "WindowsError", "reveal_type"}
MAKES_NAMES = re.compile(r"import +\*|\b(globals|locals|vars)\(\)|\bexec\(|sys\.modules|^def __getattr__|\bbuiltins\b|global_enum", re.MULTILINE)


class Module:
    def __init__(self, path: str) -> None:
        with open(path, encoding="utf-8-sig") as file:
            self.text = file.read()
        self.path = path
        self.tree = ast.parse(self.text)
        self.is_open = bool(MAKES_NAMES.search(self.text))
        self.defined: set[str] = set()
        self.used: set[str] = set()
        top = symtable.symtable(self.text, path, "exec")
        tables = [top]
        for table in tables:
            tables.extend(table.get_children())
            for symbol in table.get_symbols():
                if symbol.is_assigned() or symbol.is_imported():
                    if table is top or symbol.is_declared_global():
                        self.defined.add(symbol.get_name())
                elif table is top or symbol.is_global():
                    self.used.add(symbol.get_name())

    def lacks(self, name: str) -> bool:
        return not self.is_open and name not in self.defined and not name.startswith("__")


@functools.lru_cache(maxsize=None)
def module_at(path: str) -> Module | None:
    try:
        return Module(path)
    except (OSError, SyntaxError, ValueError, RecursionError):
        return None


def unguarded(node: ast.AST) -> Iterator[ast.AST]:
    """Walks a tree, but not where a missing name or module is expected, nor through annotations."""
    yield node
    for field, value in ast.iter_fields(node):
        is_caught = field == "body" and any(catches_missing(handler) for handler in getattr(node, "handlers", []))
        is_expected = field == "body" and isinstance(node, ast.With) and any(names_missing(item) for item in node.items)
        if not is_caught and not is_expected and field not in ("annotation", "returns"):
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    yield from unguarded(child)


def catches_missing(handler: ast.ExceptHandler) -> bool:
    return handler.type is None or names_missing(handler.type)


def names_missing(node: ast.AST) -> bool:
    return any(getattr(inner, "id", "") in ("NameError", "ImportError", "ModuleNotFoundError") for inner in ast.walk(node))


def source_of(importer: str, node: ast.ImportFrom) -> str:
    """Returns the path, without an ending, of the project's module that is imported from, or "" for another's."""
    parts = node.module.split(".") if node.module else []
    if node.level:
        return os.path.normpath(os.path.join(os.path.dirname(importer), *[".."] * (node.level - 1), *parts))
    roots = [".", "src"]
    if not os.path.exists(os.path.join(os.path.dirname(importer), "__init__.py")):
        roots.insert(0, os.path.dirname(importer))
    for root in roots:
        top = os.path.join(root, parts[0])
        if os.path.isfile(top + "/__init__.py") or os.path.isfile(top + ".py") and os.path.normpath(top + ".py") != importer:
            return "" if parts[0] in getattr(sys, "stdlib_module_names", ()) else os.path.normpath(os.path.join(root, *parts))
    return ""


def exists(stem: str) -> bool:
    return os.path.isdir(stem) or bool(glob.glob(glob.escape(stem) + ".*"))


def complaints(module: Module) -> Iterator[tuple[int, str]]:
    for node in unguarded(module.tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            if node.id in module.used and node.id not in IMPLICIT and module.lacks(node.id):
                yield node.lineno, f"undefined name {node.id}"
        elif isinstance(node, ast.ImportFrom) and (stem := source_of(module.path, node)):
            source = module_at(os.path.join(stem, "__init__.py")) or module_at(stem + ".py")
            if not exists(stem):
                yield node.lineno, f"there is no module {node.module}"
            for alias in node.names:
                if source and alias.name != "*" and source.lacks(alias.name) and not exists(os.path.join(stem, alias.name)):
                    yield node.lineno, f"{source.path} does not define {alias.name}"


def main(names: list[str]) -> bool:
    warnings.simplefilter("ignore")
    found = False
    for module in filter(None, map(module_at, map(os.path.normpath, names))):
        lines = module.text.split("\n")
        for line, text in complaints(module):
            if not re.search(r"# *(noqa|type: *ignore)", lines[line - 1]):
                print(f"{module.path}:{line}: {text}")
                found = True
    return found


sys.exit(main(sys.argv[1:]))
