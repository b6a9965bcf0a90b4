"""Writes src/worktray/aio.pyi, the types of `worktray.aio`, from the plain classes: python -m tests.aio_stub"""

import ast
import inspect
import re
import subprocess
import sys
from pathlib import Path

import worktray
from worktray import aio
from worktray.client.awaiting import views

STUB = Path(worktray.__file__).with_name("aio.pyi")
HEAD = "# Generated from the plain classes by `python -m tests.aio_stub`. Do not edit."
OWN = [*aio.CLASSES, "Page", "asset", "connect"]


def tree(source):
    return ast.parse(inspect.getsource(source))


def expression(text):
    return ast.parse(text, mode="eval").body


def is_text(node):
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def signature(function, plain_class=None):
    """The function's head and docstring, as its awaited form has them."""
    name, returned = function.name, ast.unparse(function.returns).strip("'")
    is_property = "property" in map(ast.unparse, function.decorator_list)
    function.body = [function.body[0] if is_text(function.body[0]) else ast.Expr(ast.Constant(...))]
    function.decorator_list = [each for each in function.decorator_list if ast.unparse(each) != "off_loop"]
    function.name = views.RENAMED.get(name, name)
    if name in views.OPENING or name == "connect":
        function.returns = expression(f"Opening[{returned}]")
    elif is_property:
        if name in views.AWAITED_PROPERTIES:
            function.returns = expression(f"Coroutine[Any, Any, {returned}]")
    elif views.is_stream(getattr(plain_class or worktray, name)):
        function.returns = expression(f"Async{returned}")
    elif name not in views.NOT_AWAITED:
        return ast.AsyncFunctionDef(**vars(function))
    return function


def members(plain_class, definition):
    overloaded = set()
    for node in definition.body:
        if isinstance(node, ast.AnnAssign) and not node.target.id.startswith("_"):
            yield ast.AnnAssign(node.target, node.annotation, simple=1)
        elif isinstance(node, ast.FunctionDef) and (node.name in views.RENAMED or not node.name.startswith("_")):
            if "overload" in map(ast.unparse, node.decorator_list):
                overloaded.add(node.name)
            elif node.name in overloaded:
                continue
            yield signature(node, plain_class)


def sources(plain_class):
    """The class and its mixins, but not the bases that have an awaited form of their own."""
    inherited = {each for base in plain_class.__mro__[1:] if base in aio.PLAIN_CLASSES for each in base.__mro__}
    return [each for each in plain_class.__mro__ if each not in inherited and each.__module__.startswith("worktray.")]


def class_stub(plain_class):
    own, *mixins = (tree(each).body[0] for each in sources(plain_class))
    body = [node for definition in (own, *mixins) for node in members(plain_class, definition)]
    own.bases = [base for base in own.bases if ast.unparse(base) not in [mixin.name for mixin in mixins]]
    own.body = [*filter(is_text, own.body[:1]), *body]
    return ast.unparse(own)


def imports(module):
    """Every name that the module has. Ruff then drops those that the stub does not use."""
    for node in ast.walk(tree(module)):
        if isinstance(node, ast.Import):
            yield ast.unparse(node)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"from {node.module} import {ast.unparse(name)}" for name in node.names if name.name not in OWN)
    assigned = re.findall(r"^ *(\w+) = ", inspect.getsource(module), re.M)
    defined = [node.name for node in tree(module).body if isinstance(node, ast.ClassDef)]
    for name in {*assigned, *defined} & vars(module).keys() - {*OWN}:
        yield f"from {module.__name__} import {name}"


def ruff(text, *arguments):
    command = [sys.executable, "-m", "ruff", *arguments, "--quiet", "--stdin-filename", str(STUB)]
    return subprocess.run(command, input=text, capture_output=True, encoding="utf-8", check=False).stdout


def text():
    modules = {inspect.getmodule(each) for plain_class in aio.PLAIN_CLASSES for each in sources(plain_class)}
    lines = {line for module in modules for line in imports(module)}
    lines |= {"from collections.abc import AsyncIterator, Coroutine", f"from {views.__name__} import Opening"}
    exported = [f"from worktray import {name}" for name in worktray.__all__ if name not in OWN]
    by_name = {line.split()[-1]: line for line in [*sorted(lines), *exported]}
    parts = [HEAD, *by_name.values(), f"__all__ = {worktray.__all__!r}"]
    parts += [ast.unparse(signature(tree(function).body[0])) for function in (worktray.connect, worktray.asset)]
    parts += map(class_stub, aio.PLAIN_CLASSES)
    parts.append(inspect.getsource(worktray.Page))
    return ruff(ruff("\n".join(parts), "check", "--fix", "--unsafe-fixes"), "format")


if __name__ == "__main__":
    STUB.write_text(text(), encoding="utf-8", newline="\n")
