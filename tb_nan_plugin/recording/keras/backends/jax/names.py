"""Names the arrays of Keras's stateless steps, which come in plain lists."""

from collections.abc import Iterator

from tb_nan_plugin.recording.jax.tracing.state import Path
from tb_nan_plugin.recording.keras.data import BATCH_PARTS
from tb_nan_plugin.recording.keras_objects import keras_private
from tb_nan_plugin.recording.keras_objects.keras_private import KerasStep, Layer, Model

_WEIGHTS = ("trainable_variables", "non_trainable_variables")
STATE: dict[KerasStep, tuple[str, ...]] = {
    "train": (*_WEIGHTS, "optimizer_variables", "metrics_variables"),
    "test": (*_WEIGHTS, "metrics_variables"),
    "predict": _WEIGHTS,
}


class Names:
    """`layers` has the paths of those that get rows, by their ids. The model's own is empty."""

    def __init__(self, model: Model, kind: KerasStep) -> None:
        self.layers: dict[int, str] = {}
        self._model, self._kind = model, kind
        own: dict[int, str] = {}
        for layer, path, has_row in _walk(model, "", True):
            if has_row:
                self.layers.setdefault(id(layer), path)
            for variable in (*keras_private.own_weights(layer), *keras_private.own_seeds(layer)):
                own.setdefault(id(variable), f"{path}/{variable.name}".lstrip("/"))
        slots = model.optimizer.variables if kind == "train" else []
        metrics = [] if kind == "predict" else model.metrics_variables
        parts = {
            **{part: [own.get(id(v), v.path) for v in getattr(model, part)] for part in _WEIGHTS},
            "optimizer_variables": [slot.path for slot in slots],
            "metrics_variables": [f"metrics/{variable.path}" for variable in metrics],
        }
        self.state = [parts[part] for part in STATE[kind]]

    def of_argument(self, path: Path) -> str | None:
        if path[0] == "state":
            return self.state[int(path[1])][int(path[2])]
        return "/".join((BATCH_PARTS[int(path[1])], *path[2:])) if path[0] == "parts" else None

    def of_result(self, path: Path) -> str | None:
        """A validation is judged by its losses, and a prediction by its outputs."""
        if path[0] != "0":
            return None
        if self._kind == "predict":
            return "/".join(("output", *path[1:]))
        return path[-1] if path[-1].endswith("loss") else None


def _walk(layer: Layer, path: str, has_row: bool) -> Iterator[tuple[Layer, str, bool]]:
    """A recurrent layer has one row, and its cell none at each time step."""
    yield layer, path, has_row
    has_row = has_row and not keras_private.is_recurrent(layer)
    for part in keras_private.sublayers(layer):
        yield from _walk(part, f"{path}/{part.name}".lstrip("/"), has_row)
