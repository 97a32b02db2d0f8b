import numpy as np
import pytest

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.block import MAX_STEPS
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.format.timeline import Timeline
from tb_nan_plugin.format.track import Frame


@pytest.mark.parametrize("where", [None, lambda values, _: values[stats.NORM] > 1])
def test_a_page_of_sampled_rows_is_read_in_short_pieces(where):
    timeline = Timeline()
    for name, every in (("logits", 1), ("layer", 50)):
        track = timeline.track([Tensor(name, "activation")])
        for steps in np.split(np.arange(0, 50 * MAX_STEPS, every), 50 // every):
            frame = Frame(steps, stats.blank(1, len(steps)))
            frame.values[stats.NORM] = every
            track.append(frame, frame)
    frames = list(timeline.frames([0, 1], where=where))
    assert max(len(frame.steps) for frame in frames) == MAX_STEPS
    sampled = [frame.steps[stats.recorded(frame.values)[1]] for frame in frames]
    assert np.concatenate(sampled).tolist() == list(range(0, 50 * MAX_STEPS, 50))
