"""Finds the models and optimizers that a Monitor was not given, among the process's objects."""

import gc
from collections.abc import Collection
from typing import NamedTuple

from torch import nn
from torch.optim import Optimizer

from tb_nan_plugin.recording.torch.hooks import private
from tb_nan_plugin.recording.torch.hooks.optimizers import parameters_of


class Census(NamedTuple):
    """It takes some tens of milliseconds. Nothing else leads from a module to its parent."""

    modules: list[nn.Module]
    optimized: set[int]  # the ids of the parameters that an optimizer has

    @classmethod
    def take(cls) -> "Census":
        # `isinstance` would wake lazy proxies.
        found = [one for one in gc.get_objects() if issubclass(type(one), (nn.Module, Optimizer))]
        optimizers = [one for one in found if "param_groups" in vars(one)]
        return cls(
            [one for one in found if private.is_built(one)],
            {id(parameter) for one in optimizers for parameter in parameters_of(one)},
        )

    def outermost(self, modules: Collection[nn.Module]) -> list[nn.Module]:
        """The modules that hold these, and that nothing holds in turn."""
        parents: dict[int, nn.Module] = {}
        for parent in self.modules:
            for child in parent.children():
                parents.setdefault(id(child), parent)
        roots = {}
        for module in modules:
            seen = {id(module)}
            while id(module) in parents and id(parents[id(module)]) not in seen:
                module = parents[id(module)]
                seen.add(id(module))
            roots[id(module)] = module
        return list(roots.values())

    def owners(self, parameters: Collection[int]) -> list[nn.Module]:
        return [
            module
            for module in self.modules
            if any(id(one) in parameters for one in private.own_parameters(module).values())
        ]
