"""Acts on a module once the script has imported it."""

import importlib.abc
import importlib.util
import sys
from collections.abc import Callable, Mapping
from importlib.machinery import ModuleSpec
from types import ModuleType

from tb_nan_plugin.launcher.containment import Contained

Actions = Mapping[str, Callable[[ModuleType], None]]


class _AfterImport(importlib.abc.MetaPathFinder):
    def __init__(self, actions: Actions, contained: Contained) -> None:
        self._waiting, self._contained = dict(actions), contained

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if (action := self._waiting.pop(name, None)) is None:
            return None
        try:
            spec = importlib.util.find_spec(name)
        finally:  # Libraries look for a framework without importing it.
            self._waiting[name] = action
        with self._contained(_unwatched(name)):
            if spec and spec.loader:
                self._act_after(spec.loader, name)
        return spec

    def act(self, name: str, module: ModuleType) -> None:
        with self._contained(_unwatched(name)):
            if action := self._waiting.pop(name, None):
                action(module)

    def _act_after(self, loader: importlib.abc.Loader, name: str) -> None:
        execute = loader.exec_module

        def execute_and_act(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name:  # One loader may serve a whole archive.
                self.act(name, module)

        vars(loader)["exec_module"] = execute_and_act


def _unwatched(name: str) -> str:
    return f"Training that uses {name} may not be recorded"


def after_import(actions: Actions, contained: Contained) -> None:
    """`actions` are by the module's name. One that is imported already is acted on at once."""
    sys.meta_path.insert(0, finder := _AfterImport(actions, contained))
    for name in actions.keys() & sys.modules.keys():
        finder.act(name, sys.modules[name])
