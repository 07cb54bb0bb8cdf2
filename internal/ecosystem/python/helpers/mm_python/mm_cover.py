"""Measures which statements of the session's files run.

Each of those files is compiled with a call before every statement. Unlike a trace function, that
slows no other code, and leaves a debugger or coverage.py working. The calls go to an object among
the code's constants, so the module gains no name.
"""

from __future__ import annotations

import ast
import atexit
import os
import re
import sys
import warnings
from importlib.machinery import SourceFileLoader
from types import CodeType

import mm_session

PLACEHOLDER = "\0mm_cover"
# Code that is compiled again from its bytecode could not make the calls.
READS_BYTECODE = re.compile(rb"\b(numba|n?jit|torch\.compile|marshal|__code__)\b")
IS_SCRIPT = re.compile(rb"""\A#!|__name__ *== *["']__main__""")
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Ran(set):  # type: ignore[type-arg]
    """The numbers of the statements that ran."""

    def __hash__(self) -> int:  # type: ignore[override]
        return id(self)


class File(ast.NodeTransformer):
    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            self.source = file.read()
        self.ran = Ran()
        self.loaded = False
        self.lines: list[range] = []
        self.funcs: list[dict[str, object]] = []
        self.scope: list[str] = []
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self.tree = ast.fix_missing_locations(self.visit(ast.parse(self.source)))

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.expr) or is_for_types(node):
            return node
        outer = self.scope
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            self.scope = [*outer, node.name]
        if isinstance(node, FUNCTIONS) and (body := list(filter(is_code, node.body))):
            self.funcs.append({"name": ".".join(self.scope), "line": node.lineno, "from": body[0].lineno, "to": node.end_lineno})
        super().generic_visit(node)
        self.scope = outer
        for field in ("body", "orelse", "finalbody"):
            statements: list[ast.stmt] = getattr(node, field, [])
            statements[:] = [one for statement in statements for one in self.with_call(statement)]
        return node

    def with_call(self, statement: ast.stmt) -> list[ast.stmt]:
        if not is_code(statement):
            return [statement]
        is_compound = hasattr(statement, "body") or hasattr(statement, "cases")
        self.lines.append(range(statement.lineno, (statement.lineno if is_compound else statement.end_lineno or 0) + 1))
        add = ast.Attribute(ast.Constant(PLACEHOLDER), "add", ast.Load())
        call = ast.Expr(ast.Call(add, [ast.Constant(len(self.lines) - 1)], []))
        # On the line of a first decorator, where a tracer expects the statement to start.
        first = [*getattr(statement, "decorator_list", []), statement][0]
        call.lineno = call.end_lineno = first.lineno
        call.col_offset = call.end_col_offset = first.col_offset
        return [call, statement]

    def compiled(self, path: str) -> CodeType:
        self.loaded = True
        return self.bound(compile(self.tree, path, "exec", dont_inherit=True))

    def bound(self, code: CodeType) -> CodeType:
        def replace(constant: object) -> object:
            if isinstance(constant, CodeType):
                return self.bound(constant)
            return self.ran if isinstance(constant, str) and constant == PLACEHOLDER else constant

        return code.replace(co_consts=tuple(map(replace, code.co_consts)))

    def coverage(self) -> dict[str, object]:
        run = {line for number in list(self.ran) for line in self.lines[number]}
        missed = {line for lines in self.lines for line in lines} - run
        return {"run": sorted(run), "missed": sorted(missed), "funcs": self.funcs}


def is_code(statement: ast.stmt) -> bool:
    """Leaves out what does nothing, and what must come first."""
    if isinstance(statement, ast.Expr):
        return not isinstance(statement.value, ast.Constant)
    if isinstance(statement, ast.ImportFrom):
        return statement.module != "__future__"
    return not isinstance(statement, (ast.Pass, ast.Global, ast.Nonlocal))


def is_for_types(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and "TYPE_CHECKING" in (getattr(node.test, "id", ""), getattr(node.test, "attr", ""))


wanted = {os.path.join(mm_session.root, name): name for name in mm_session.cover if name.endswith(".py")}
files: dict[str, File | None] = {}


def file_at(path: str) -> File | None:
    if path not in files:
        try:
            file = File(path)
            files[path] = None if READS_BYTECODE.search(file.source) else file
        except (OSError, SyntaxError, ValueError, RecursionError):
            files[path] = None
    return files[path]


def coverage(whole: bool) -> dict[str, object]:
    """Returns that of the files which were loaded, and if whole, of those that cannot have run unseen."""
    found = {wanted[path]: file.coverage() for path, file in list(files.items()) if file and file.loaded}
    if whole:
        imported = {vars(module).get("__file__") for module in list(sys.modules.values()) if type(module) is type(sys)}
        for path, name in wanted.items():
            if name not in found and path not in imported and (file := file_at(path)) and not IS_SCRIPT.search(file.source):
                found[name] = file.coverage()
    return found


def save_at_exit() -> None:
    if (found := coverage(whole=False)) and os.path.isdir(mm_session.settings["Reports"]):
        mm_session.save(coverage=found)


def start() -> None:
    get_code = SourceFileLoader.get_code
    names = set(map(os.path.basename, wanted))

    def get_measured_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        code = get_code(self, fullname)  # which warns and fails as usual
        if os.path.basename(self.path) in names and (path := os.path.realpath(self.path)) in wanted and (file := file_at(path)):
            if file.source == self.get_data(self.path):
                return file.compiled(self.path)
        return code

    if wanted:
        SourceFileLoader.get_code = get_measured_code
        if mm_session.SESSION not in os.environ:  # a test started this process
            atexit.register(save_at_exit)
