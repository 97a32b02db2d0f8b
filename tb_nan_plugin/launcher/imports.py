"""Acts on a module once the script has imported it."""

import importlib.abc
import importlib.util
import sys
from collections.abc import Callable, Mapping
from importlib.machinery import ModuleSpec
from types import ModuleType


class _AfterImport(importlib.abc.MetaPathFinder):
    def __init__(self, actions: Mapping[str, Callable[[ModuleType], None]]) -> None:
        self._waiting = dict(actions)

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if (action := self._waiting.pop(name, None)) is None:
            return None
        try:
            spec = importlib.util.find_spec(name)
        finally:  # Libraries look for a framework without importing it.
            self._waiting[name] = action
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_act(module: ModuleType) -> None:
                execute(module)
                if self._waiting.pop(name, None):
                    action(module)

            vars(spec.loader)["exec_module"] = execute_and_act
        return spec


def after_import(actions: Mapping[str, Callable[[ModuleType], None]]) -> None:
    sys.meta_path.insert(0, _AfterImport(actions))
