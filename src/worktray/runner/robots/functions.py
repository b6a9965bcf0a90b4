"""A user's function, named as FILE.py:FUNCTION. Only a robot's own process runs the file."""

import inspect
import sys
from collections.abc import Callable
from functools import cache
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from worktray.client.robot import require_function
from worktray.model.errors import InvalidInput, did_you_mean, shown


class Function(NamedTuple):
    path: Path
    name: str

    @staticmethod
    def is_named_by(text: str) -> bool:
        return text.rpartition(":")[0].lower().endswith(".py")

    @classmethod
    def parse(cls, text: str) -> "Function":
        if not cls.is_named_by(text):
            raise InvalidInput(f"{shown(text)} names no function. Write FILE.py:FUNCTION, such as robot.py:pay.")
        path, _, name = text.rpartition(":")
        if not Path(path).is_file():
            raise InvalidInput(f"There is no file {path}.")
        return cls(Path(path).resolve(), name)

    def load(self, *parameters: str) -> Callable[..., Any]:
        """Imports the function. Refuses one that cannot take these parameters, which would fail every item."""
        module, label = _run_file(self.path), f"{self.path.name}:{self.name}"
        if not hasattr(module, self.name):
            hint = did_you_mean(self.name, vars(module))
            raise InvalidInput(f"{self.path.name} has no function {self.name!r}.{hint}")
        function: Callable[..., Any] = getattr(module, self.name)
        require_function(label, function)
        try:
            inspect.signature(function, follow_wrapped=False).bind(*parameters)
        except TypeError:
            raise InvalidInput(f"{label} cannot be called as {self.name}({', '.join(parameters)}).") from None
        return function


@cache
def _run_file(path: Path) -> ModuleType:
    """Imports the file. As with `python FILE`, it can import the modules beside it."""
    already = sys.modules.get(path.stem)
    if already and getattr(already, "__file__", None) == str(path):  # the session's file has imported the robot's
        return already
    sys.path.insert(0, str(path.parent))
    sys.argv = [str(path)]
    name = f"_{path.stem}" if already else path.stem
    loader = SourceFileLoader(name, str(path))
    spec = spec_from_loader(name, loader)
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    try:
        loader.exec_module(module)
    except SystemExit as error:
        raise InvalidInput(f"{path.name} called exit({error.code!r}) while it was being imported.") from None
    return module
