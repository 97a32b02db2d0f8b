"""A probe is a value that the step computes anyway, and the row that it is recorded in."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tb_nan_plugin.format.schema import Key, Tensor
from tb_nan_plugin.recording.layout import Layout
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf
from tb_nan_plugin.recording.tensorflow.measure.subjects import Extras, Measurable


@dataclass(eq=False)
class Probe:
    tensor: Tensor
    value: Measurable | None = None  # None for a total, and for a row that is absent from this step
    extras: Extras = "extremes"
    axis: int = -1
    members: list["Probe"] = field(default_factory=list)  # of a total
    scale: "Probe | None" = None  # the loss scale to divide by
    light: bool = False  # whether detail="light" records it
    shown: bool = True  # False if the user excluded its layer: it still counts in its total
    graph: tf.Graph | None = None
    taped: bool = False

    @property
    def of_layer(self) -> bool:
        """Whether detail="sampled" leaves it out of most steps."""
        tensor = self.tensor
        return not self.light and (tensor.phase == "activation" or tensor.role == "backflow")


class ProbeLayout(Layout):
    """Probes with one key share a row. `sources` has each row's measured probes."""

    def __init__(self, probes: Sequence[Probe], slots: dict[Probe, int]) -> None:
        rows: dict[Key, list[Probe]] = {}
        for probe in probes:
            rows.setdefault(probe.tensor.key, []).append(probe)
        self.sources = [
            [source for probe in same for source in probe.members or [probe] if source in slots]
            for same in rows.values()
        ]
        super().__init__(
            [same[0].tensor for same in rows.values()],
            [[slots[source] for source in found] for found in self.sources],
            {slots[p]: slots[p.scale] for p in slots if p.scale and p.scale in slots},
        )
