"""Odd values in a batch, and the examples behind its rows."""

import numpy as np
import pytest

from tb_nan_plugin.format.notes import OddValues
from tb_nan_plugin.recording.batches import Position, odd_values


def test_each_non_finite_row_comes_with_its_first_position():
    x = np.ones((4, 2, 3))
    x[1, 1, 2], x[3, 0, 1], x[3, 1, 1] = np.nan, -np.inf, np.nan
    assert odd_values({"x": x}) == (OddValues("x", "non_finite", (1, 3), ((1, 1, 2), (3, 0, 1))),)


@pytest.mark.parametrize(("value", "rows"), [(-9999, [(5,)]), (3, [])])
def test_a_row_is_extreme_only_far_beyond_the_others(value, rows):
    y = np.random.default_rng(0).normal(size=32)
    y[5] = value
    assert [odd.rows for odd in odd_values({"y": y})] == rows


def test_an_input_that_does_not_have_the_batchs_rows_is_passed_over():
    inputs = {"x": np.ones((4, 2)), "y": np.ones(4), "prior": np.array([0, -np.inf])}
    assert odd_values(inputs) == ()


def test_equal_examples_are_each_named_once():
    data = np.array([[1.0, 2], [np.nan, 0], [3, 4], [np.nan, 0]])
    inputs = {"x": data[[3, 0, 1]].astype("float32")}
    place = Position(arrays=lambda: {"x": data}).place(0, inputs, odd_values(inputs))
    assert place.examples == ((0, 1), (2, 3))


def test_in_order_the_position_tells_equal_examples_apart():
    data = np.full((6, 2), np.nan)
    position = Position(batch=2, arrays=lambda: {"x": data}, first_example=100, batch_size=2)
    assert position.place(0, {"x": data[4:]}, (), [1]).examples == ((1, 105),)


def test_a_row_that_is_in_none_of_the_arrays_names_no_example():
    position = Position(arrays=lambda: {"x": np.zeros((6, 2))})
    assert position.place(0, {"x": np.ones((2, 2))}, (), [0]).examples == ()
