"""Where the batch's rows are after an op, and each row's share of a loss, on NumPy's arrays."""

import numpy as np
import pytest

from tb_nan_plugin.diagnosis.frameworks.base import ADDITION, SUBTRACTION, OpFacts, OpKind
from tb_nan_plugin.recording.replay import batch_rows
from tb_nan_plugin.recording.replay.row_losses import Term, shares_of
from tb_nan_plugin.recording.replay.values import ArrayValues, larger_parts


def written_out(labels, shape):
    return np.broadcast_to(labels, shape)


def test_the_batch_s_size_is_the_commonest_length_and_then_that_of_the_largest_tensor():
    assert batch_rows.batch_size([(100, 100), (8, 3), (8,), ()]) == 8
    assert batch_rows.batch_size([(3,), (8, 3)]) == 8
    assert batch_rows.batch_size([()]) is None


@pytest.mark.parametrize("after", [(24, 5), (4, 30), (2, 2, 6, 5), (120,), (3, 40), (1, 4, 1, 30)])
def test_a_reshape_keeps_each_element_s_row(after):
    labels, before = batch_rows.first_axis((4, 6, 5)), (4, 6, 5)
    found = batch_rows.reshaped(labels, before, after)
    assert (written_out(found, after) == written_out(labels, before).reshape(after)).all()


def test_a_vocabulary_is_not_written_out():
    labels = batch_rows.first_axis((8, 1024, 10**6))
    assert batch_rows.reshaped(labels, (8, 1024, 10**6), (8192, 10**6)).shape == (8192, 1)


def test_rows_move_with_their_axis_and_are_lost_where_it_is_summed():
    labels = batch_rows.first_axis((4, 3))

    def after(axes, shape):
        found = batch_rows.placed(labels, axes, shape)
        return None if found is None else found.shape

    assert after(batch_rows.pointwise(2, 3), (5, 4, 3)) == (1, 4, 1)
    assert after(batch_rows.reduction(2, [-1], keeps_axes=False), (4,)) == (4,)
    assert after(batch_rows.reduction(2, [0], keeps_axes=True), (1, 3)) is None
    assert after(batch_rows.matmul(2, 2, is_left=True), (4, 4)) == (4, 1)
    assert after(batch_rows.matmul(2, 2, is_left=False, transposed=True), (4, 4)) == (1, 4)
    assert after(batch_rows.matmul(2, 2, is_left=True, transposed=True), (3, 4)) is None


def test_a_gather_reorders_rows_and_a_scatter_that_adds_two_of_them_loses_them():
    labels = batch_rows.first_axis((3,))

    def scattered(places):
        return batch_rows.moved(lambda x: [np.bincount(places, x[0], 4)], [labels], adds=True)[0]

    assert batch_rows.moved(lambda x: [x[0][[2, 0]]], [labels])[0].tolist() == [2, 0]
    assert scattered([3, 0, 1]).tolist() == [1, 2, -1, 0]
    assert scattered([1, 0, 1]) is None


def test_a_replaced_row_gets_the_first_of_the_others():
    assert batch_rows.with_donor(np.arange(4, 8), (4, 6)).tolist() == [1, 1, 1, 3]
    assert batch_rows.with_donor(np.arange(2), (0, 1)) is None


def test_shares_follow_a_weighted_sum_of_means():
    def op(facts, number, *operands):
        result = ArrayValues(np.array(number))
        return Term(result, shares_of(facts, operands, result))

    errors = Term(ArrayValues(np.array([[1.0, 3], [10, 2]]), batch_rows.first_axis((2, 2))))
    constant, product = Term(ArrayValues(np.array(3.0))), OpFacts(OpKind.ARITHMETIC)
    mean = op(OpFacts(OpKind.MEAN), 4.0, errors)
    tripled = op(product, 21.0, constant, op(ADDITION, 7.0, mean, constant))
    assert op(SUBTRACTION, 17.0, tripled, mean).shares.tolist() == [2, 6]
    assert op(product, 16.0, mean, mean).shares is None
    assert op(OpFacts(OpKind.EXTREME), 10.0, errors).shares is None


def test_a_complex_value_is_shown_by_its_larger_part():
    values = np.array([3 - 4j, complex(np.inf, -np.inf), complex(1, np.nan)])
    np.testing.assert_equal(larger_parts(values, np.where), [-4, np.inf, np.nan])
