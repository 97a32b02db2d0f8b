"""Names of rows inside sentences."""

import pytest

from tb_nan_plugin.diagnosis.text.wording import called, title
from tb_nan_plugin.format.schema import Tensor


@pytest.mark.parametrize("name", ["4", "0/12", "4#2", "4:0", "4:input"])
def test_a_numbered_layer_does_not_read_as_a_value(name):
    assert called(Tensor(name, "activation", layer="4")) == f"layer {name}"


@pytest.mark.parametrize("name, layer", [("head", "head"), ("4/weight", "4"), ("4", None)])
def test_other_names_stand_as_they_are(name, layer):
    assert called(Tensor(name, "activation", layer=layer)) == name


def test_titles_name_a_numbered_layer_too():
    assert title(Tensor("4", "activation", layer="4")) == "the output of layer 4"
    grad_outputs = Tensor("4", "gradient", "backflow", layer="4")
    assert title(grad_outputs) == "the gradient that reaches layer 4"
