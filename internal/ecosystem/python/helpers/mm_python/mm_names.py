"""Prints the names that the given files use, or import from the project's own modules, and that nothing defines.

With --fatal it prints the imports that surely fail as a file is loaded, and otherwise the rest.
A file that is given and missing counts as deleted. It says nothing where names may be made at run time,
or where the code is ready for the error.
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
MAKES_MODULES = re.compile(r"sys\.(modules|meta_path)|__path__|declare_namespace")
# The usual names of modules that only a build makes.
BUILT = re.compile(r"^_|^version$|_pb2")
NAMED = {os.path.normpath(name) for name in sys.argv[1:] if name != "--fatal"}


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


def roots_of(importer: str, level: int, top: str) -> list[str]:
    """Returns the project's folders in which an import is looked for."""
    folder = os.path.dirname(importer)
    if level:
        return [os.path.join(folder, *[".."] * (level - 1))]
    if top in getattr(sys, "stdlib_module_names", ()):
        return []
    roots = [".", "src"] if os.path.exists(os.path.join(folder, "__init__.py")) else [folder or ".", ".", "src"]
    return [root for root in roots if stem_of(root, top) + ".py" != importer]


def stem_of(*parts: str) -> str:
    """Returns a module's path, without an ending."""
    return os.path.normpath(os.path.join(*parts))


def files_of(stem: str) -> list[str]:
    return [stem_of(stem, "__init__.py"), stem + ".py"]


def source_at(stem: str) -> Module | None:
    return next(filter(None, map(module_at, files_of(stem))), None)


def exists(stem: str) -> bool:
    return os.path.isdir(stem) or bool(glob.glob(glob.escape(stem) + ".*"))


def is_deleted(stem: str) -> bool:
    return not NAMED.isdisjoint(files_of(stem)) and not any(os.path.exists(stem + ending) for ending in ("", ".py", ".pyx"))


def faults_below(root: str, is_own: bool, module: Module, parts: list[str], names: list[str]) -> Iterator[tuple[str, bool]]:
    """Yields what an import does not find in a folder, and whether that is sure. Unless is_own, another's module may be meant."""
    stem = stem_of(root)
    for part in parts:
        parent, stem = source_at(stem), stem_of(stem, part)
        if parent and MAKES_MODULES.search(parent.text):
            return
        if is_deleted(stem) or is_own and not exists(stem):
            yield f"there is no module {'.'.join(parts)}", is_deleted(stem) or not BUILT.search(part)
            return
    source = source_at(stem)
    for name in names:
        inner = stem_of(stem, name)
        if is_deleted(inner) and (source in (None, module) or name not in source.defined):
            yield f"there is no module {'.'.join([*parts, name])}", source in (None, module) or not source.is_open
        elif is_own and source and source.lacks(name) and not exists(inner):
            yield f"{source.path} does not define {name}", not (source.path.endswith("__init__.py") and BUILT.search(name))


def faults(module: Module, level: int, dotted: str | None, names: list[str]) -> Iterator[tuple[str, bool]]:
    parts = dotted.split(".") if dotted else []
    roots = roots_of(module.path, level, "".join(parts[:1]))
    own = [root for root in roots if level or any(map(os.path.isfile, files_of(stem_of(root, parts[0]))))]
    for root in own[:1] or dict.fromkeys(roots):
        # A file beside the importer is what is meant only if that runs as a script.
        may_be_another = bool(own) and not level and root not in (".", "src")
        for text, is_sure in faults_below(root, bool(own), module, parts, names):
            yield text, is_sure and not may_be_another


def complaints(module: Module) -> Iterator[tuple[int, str, bool]]:
    """Yields each with its line, and with whether it surely keeps the module from being imported."""
    for node in unguarded(module.tree):
        imports = []
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            if node.id in module.used and node.id not in IMPLICIT and module.lacks(node.id):
                yield node.lineno, f"undefined name {node.id}", False
        elif isinstance(node, ast.Import):
            imports = [(0, alias.name, []) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            imports = [(node.level, node.module, [alias.name for alias in node.names if alias.name != "*"])]
        for one in imports:
            for text, is_sure in faults(module, *one):
                yield node.lineno, text, is_sure and node in module.tree.body and "sys.path" not in module.text


def main() -> bool:
    warnings.simplefilter("ignore")
    found, wants_fatal = False, "--fatal" in sys.argv
    for module in filter(None, map(module_at, sorted(NAMED))):
        lines = module.text.split("\n")
        for line, text, is_fatal in complaints(module):
            if is_fatal == wants_fatal and not re.search(r"# *(noqa|type: *ignore)", lines[line - 1]):
                print(f"{module.path}:{line}:1: ImportError: {text}" if is_fatal else f"{module.path}:{line}: {text}")
                found = True
    return found


sys.exit(main())
