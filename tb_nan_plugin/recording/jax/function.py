"""What `monitor.jit` returns."""

import functools
import inspect
import sys
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax

from tb_nan_plugin.recording.faults import MeantForUser
from tb_nan_plugin.recording.jax.program import NOT_CONCRETE, Program, Settings, StateNotFound
from tb_nan_plugin.recording.jax.session import Session
from tb_nan_plugin.recording.jax.step.plan import Hints
from tb_nan_plugin.recording.jax.traces import Traces
from tb_nan_plugin.recording.jax.tracing import arguments, hooks, libraries
from tb_nan_plugin.recording.jax.tracing.arguments import Call, Choice, Form
from tb_nan_plugin.recording.messages import complain

_DONATE = ("all", "all-except-first", "warn", "warn-except-first", "none")  # filter_jit's
_OF_NNX = ("graph", "graph_updates")


class WrongArgument(TypeError, MeantForUser):
    pass


class MonitoredFunction:
    """`options` are those of `Monitor.jit`. `traces` may be those that an earlier one has left."""

    def __init__(
        self,
        session: Session,
        function: Callable[..., Any],
        options: Mapping[str, Any],
        hints: Hints = Hints(),  # noqa: B008
        traces: dict[object, Traces] | None = None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"monitor.jit takes a function, not {function!r:.80}.")
        functools.update_wrapper(self, function, updated=())
        rest = {key: value for key, value in options.items() if key not in _OF_NNX}
        self._static, self._donated, self._state = (
            Choice.of(rest.pop(f"{what}_argnums", None), rest.pop(f"{what}_argnames", None))
            for what in ("static", "donate", "state")
        )
        self._donate = rest.pop("donate", "none")
        if self._donate not in _DONATE:
            raise ValueError(
                f"donate={self._donate!r}: use one of {', '.join(map(repr, _DONATE))}."
            )
        if unknown := rest.keys() - inspect.signature(jax.jit).parameters.keys():
            raise TypeError(f"monitor.jit has no argument {min(unknown)!r}, and nor has jax.jit.")
        self._session, self._function, self._hints, self._rest = session, function, hints, rest
        self._parameters = arguments.parameters_of(function)
        self._name = session.name_for(getattr(function, "__name__", "step"))
        self._traces = {} if traces is None else traces
        self._stock: Callable[..., Any] | None = None  # once there has been a fault
        self._fixed_numbers = False
        self._static_places: dict[Call, set[int]] = {}
        self._forms: dict[object, tuple[Form, dict[object, Program]]] = {}  # by the leaves' types
        self._programs: dict[object, dict[object, Program]] = {}

    def __get__(self, owner: object, kind: type | None = None) -> Any:
        return self if owner is None else types.MethodType(self, owner)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if hooks.is_tracing():  # It is a part of another monitored function.
            return self._function(*args, **kwargs)
        if jax.config.jax_disable_jit:
            self._session.pass_over(f"Under jax.disable_jit, {self._name} runs as it is")
            return self._function(*args, **kwargs)
        if self._stock:
            return self._stock(*args, **kwargs)
        try:
            program, arrays, objects = self._flattened(args, kwargs)
        except MeantForUser:
            raise
        except Exception as error:
            return self._after_fault(error, args, kwargs)
        try:
            result, variables, is_wrapped = program(arrays)
        except NOT_CONCRETE:
            # filter_jit leaves Python's numbers alone, and jax.jit traces them.
            if self._fixed_numbers or not program.form.may_fix_numbers:
                raise
            self._fixed_numbers, self._forms = True, {}
            return self(*args, **kwargs)
        if variables:
            arguments.write_back(objects, variables)
        return arguments.unwrapped(result, objects) if is_wrapped else result

    def lower(self, /, *args: Any, **kwargs: Any) -> Any:
        """As that of `jax.jit`."""
        complain(
            f"What is compiled from {self._name}.lower is not recorded. Call {self._name} itself."
        )
        return jax.jit(self._function, **self._jit_options()).lower(*args, **kwargs)

    def _jit_options(self) -> dict[str, Any]:
        return self._rest | {
            f"{what}_{how}": tuple(chosen) or None
            for what, choice in (("static", self._static), ("donate", self._donated))
            for how, chosen in zip(("argnums", "argnames"), choice, strict=True)
        }

    def _after_fault(self, fault: Exception, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        """The jit that this stands in for takes over, and raises if the arguments are to blame."""
        values = [*args, *kwargs.values()]
        modules = libraries.module_types("equinox")
        parts = jax.tree.leaves(values, lambda part: isinstance(part, modules))
        if arguments.nnx_objects(values):
            stock = sys.modules["flax.nnx"].jit(self._function, **self._jit_options())
        elif any(isinstance(part, modules) for part in parts):
            stock = sys.modules["equinox"].filter_jit(self._function, donate=self._donate)
        else:
            stock = jax.jit(self._function, **self._jit_options())
        result, self._stock, self._session.has_run = stock(*args, **kwargs), stock, True
        if self._session.is_open:
            self._session.settle()
            self._session.recorder.broke_off(fault)
        return result

    def _flattened(
        self, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[Program, list[Any], dict[int, Any]]:
        call, values = Call(len(args), tuple(kwargs)), [*args, *kwargs.values()]
        if (static := self._static_places.get(call)) is None:
            static = self._static_places[call] = self._static.among(call, self._parameters)
        fixed = {place: values[place] for place in static}
        for place in static:
            values[place] = None
        graph, objects = None, arguments.nnx_objects(values)
        if objects:
            graph, variables = arguments.split(objects)
            values = [variables.get(n) if n in objects else x for n, x in enumerate(values)]
        leaves, tree = jax.tree.flatten(values)

        def new_form() -> Form:
            names = call.names(self._parameters)
            return Form(call, names, values, fixed, graph, objects, self._fixed_numbers)

        key = (call, tree, graph, tuple(map(type, leaves)))
        if (known := self._forms.get(key)) is None:
            # A number and the array that it has become share a program, as they do under jit.
            form = new_form()
            known = form, self._programs.setdefault((*key[:3], tuple(form.traced)), {})
            self._forms[key] = known
        form, programs = known
        constants = tuple(
            (type(x), x) for x in (*fixed.values(), *(leaves[n] for n in form.untraced))
        )
        try:
            program = programs.get(constants)
        except TypeError as error:
            raise WrongArgument(
                f"{self._name}: an argument that is no array must be hashable, as it is a part of "
                f"the compiled function's key ({error})."
            ) from None
        if program is None:
            form = new_form()
            settings, same = self._settings(form, values), (*key[:3], *form.traced, constants)
            shardings = settings.jit.get("in_shardings")
            new = Traces(self._function, form, shardings, self._hints.libraries)
            traces = self._traces.setdefault(same, new)
            program = programs[constants] = Program(self._session, form, traces, settings)
        return program, [leaves[n] for n in form.traced] if form.untraced else leaves, objects

    def _settings(self, form: Form, values: Sequence[Any]) -> Settings:
        donated = self._donated.among(form.call, self._parameters)
        if self._donate != "none":
            donated = set(range(self._donate.endswith("first"), len(values)))
        declared = self._state.among(form.call, self._parameters) if any(self._state) else None
        if (
            declared is not None
            and not declared <= {leaf.argument for leaf in form.leaves}
            or declared == set()
        ):
            raise StateNotFound(
                f"{self._name}: state_argnums and state_argnames must name arguments that hold "
                f"arrays. Its arguments are {', '.join(form.call.names(self._parameters))}."
            )
        rest = dict(self._rest)
        if (shardings := rest.pop("in_shardings", None)) is not None:
            rest["in_shardings"] = form.shardings(shardings, values)
        return Settings(self._name, self._hints, donated, declared, rest)
