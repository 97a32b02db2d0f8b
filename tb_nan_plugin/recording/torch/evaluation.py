"""One batch that the model only predicts for."""

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import During
from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.adapter import Arrays, Replayed
from tb_nan_plugin.recording.batches import Position
from tb_nan_plugin.recording.layout import Layout
from tb_nan_plugin.recording.torch.models import Models
from tb_nan_plugin.recording.torch.passes import Pass
from tb_nan_plugin.recording.torch.replay.inspection import inspect_evaluation, obstacle
from tb_nan_plugin.recording.torch.sheet import Seat, layout_of
from tb_nan_plugin.recording.torch.snapshot import Buffers, as_array


class EvaluationBatch:
    def __init__(
        self, models: Models, passed: Pass, during: During, position: Position, worker: int
    ) -> None:
        self.passed, self.during, self.position = passed, during, position
        self._models, self._seat = models, Seat(worker=worker)

    def fails(self) -> bool:
        """A -Inf among the outputs is a masked class."""
        measured = self.passed.sheet.meter.read()
        return any(
            measured[slot, stats.NAN]
            or measured[slot, stats.POSINF]
            or (measured[slot, stats.NEGINF] and probe.phase == "loss")
            for probe, slot, *_ in self.passed.sheet.entries
        )

    @property
    def layout(self) -> Layout:
        return layout_of(self.passed.sheet.entries, self._seat)

    @property
    def measured(self) -> Floats:
        return self.passed.sheet.meter.read()

    def inputs(self) -> Arrays:
        return {name: as_array(tensor) for name, tensor in self.passed.layers.batches[0].items()}

    @property
    def no_replay(self) -> str | None:
        return obstacle(self._models, self.passed)

    def replay(self, step: int) -> Replayed:
        buffers = Buffers(layer.module for layer in self._models.layers.values())
        try:
            return inspect_evaluation(self._models, self.passed, self._seat, step)
        finally:
            buffers.restore()
