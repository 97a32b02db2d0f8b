"""Which op or input is blamed, on NumPy's arrays."""

import numpy as np
import pytest

from tb_nan_plugin.diagnosis.frameworks.base import OpFacts, OpKind
from tb_nan_plugin.format.notes import RowName
from tb_nan_plugin.recording.replay import taints
from tb_nan_plugin.recording.replay.nodes import Node
from tb_nan_plugin.recording.replay.source_lines import SourceLine
from tb_nan_plugin.recording.replay.taints import Parent
from tb_nan_plugin.recording.replay.values import ArrayValues

NAN, INF = np.nan, np.inf


def values(*numbers):
    """Each number is a batch row."""
    return ArrayValues(np.float32(numbers), np.arange(len(numbers)))


def given(*numbers, is_data=True):
    return Parent(own := values(*numbers), taints.given(own, is_data=is_data))


def op(kind, numbers, *parents, pointwise=True, selects=False):
    node = Node(kind.name, OpFacts(kind), SourceLine(), None, pointwise, selects)
    return Parent(own := values(*numbers), taints.taint_of(node, own, parents))


def blamed(result):
    node = result.taint.event.node
    return node.type if node else "input", result.taint.is_bad, result.taint.rows


def test_the_first_op_to_make_it_is_blamed_with_its_rows():
    made = op(OpKind.LOG, (0, NAN, 1))
    assert blamed(op(OpKind.SUM, (NAN,), made, pointwise=False)) == ("LOG", True, {1})


def test_nan_is_blamed_before_an_earlier_inf():
    overflow, root = op(OpKind.EXPONENTIAL, (INF, 1)), op(OpKind.ROOT, (1, NAN))
    assert blamed(op(OpKind.ARITHMETIC, (INF, NAN), overflow, root)) == ("ROOT", True, {1})


@pytest.mark.parametrize(
    ("beside", "is_data", "is_bad"), [(2, True, True), (2, False, False), (0, True, False)]
)
def test_an_inf_from_outside_is_a_mask_unless_it_is_among_data(beside, is_data, is_bad):
    outside = given(beside, -INF, is_data=is_data)
    assert op(OpKind.ARITHMETIC, (1, -INF), outside).taint.is_bad is is_bad


def test_the_op_that_makes_nan_of_a_mask_is_blamed():
    product = op(OpKind.ARITHMETIC, (1, NAN), given(1, -INF, is_data=False))
    assert blamed(product) == ("ARITHMETIC", True, {1}) and product.taint.event.masked


def test_a_value_that_a_select_drops_is_marked_and_goes_no_further():
    root = op(OpKind.ROOT, (1, NAN))
    assert op(OpKind.MOVE, (1, 0), root, selects=True).taint is None
    assert root.taint.event.unselected


def test_an_overflow_lives_on_in_a_clamp_to_the_largest_number():
    overflow = op(OpKind.EXPONENTIAL, (INF, 1))
    assert blamed(op(OpKind.OTHER, (3e38, 1), overflow)) == ("EXPONENTIAL", True, {0})


def test_a_deep_residual_chain_keeps_every_row_that_it_passed():
    """Each join doubles the paths, so a walk that repeated any would never end."""
    stream, names = given(NAN, 1), [RowName(str(n), "activation") for n in range(3000)]
    for name in names:
        branch = Parent(stream.values, stream.taint.through(name))
        stream = op(OpKind.ARITHMETIC, (NAN, 1), stream, branch)
    assert set(stream.taint.carriers) == set(names)
