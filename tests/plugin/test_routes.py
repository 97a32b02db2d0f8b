import csv
import io
import json
import urllib.parse

import pytest

from tests.plugin import stories

ROUTES = "data/plugin/numerics/"
RANGE_ROUTES = ["series", "trouble", "heat_map", "clipping", "pinpoint"]


@pytest.mark.parametrize(
    ("request_", "reason"),
    [
        ("overview", "run is required"),
        ("runs?reload=yes", "reload must be 0 or 1"),
        ("series?run=digits", "tensor must be given 1 to 64 times"),
        ("series?run=digits&tensor=loss", "names no tensor"),
        ("series?run=digits&tensor=loss:loss&width=0", "width must be from 1 to 4000"),
        ("heat_map?run=digits&width=4001", "width must be from 1 to 4000"),
        ("heat_map?run=digits&first=1.5", "first must be a whole number"),
        ("trouble?run=digits&first=9&last=1", "must not be after last"),
        ("trouble?run=digits&last=" + "9" * 19, "at most 18 digits"),
        ("clipping?run=digits&tensor=loss:a&tensor=loss:b", "tensor must be given once"),
        ("step?run=digits", "step is required"),
        ("step?run=digits&step=1&restart=last", "restart must be a whole number"),
        ("step?run=digits&step=1&during=night", "during must be one of training, validation"),
        ("pinpoint?run=digits&tensor=loss:loss&extreme=odd", "extreme must be one of"),
        ("moved_first?run=digits&step=1", "restart is required"),
        ("overview?run=digits&failure=first", "failure must be a whole number"),
        ("next_failure?run=digits&step=", "step must be a whole number"),
        ("csv?run=digits&last=nan", "last must be a whole number"),
    ],
)
def test_a_bad_parameter_gets_400_with_the_reason(server, request_, reason):
    status, headers, text = server.get(ROUTES + request_)
    assert (status, headers.get_content_type()) == (400, "text/plain")
    assert reason in text


@pytest.mark.parametrize("run", ["missing", "", "digits/", "digits/../digits"])
@pytest.mark.parametrize("route", ["overview", "csv"])
def test_an_unknown_run_gets_404(server, route, run):
    status, _, text = server.get(f"{ROUTES}{route}?run={urllib.parse.quote(run)}")
    assert (status, text) == (404, f"there is no run {run!r}")


def test_a_run_beside_the_logdir_is_out_of_reach(tmp_path, tensorboard):
    stories.healthy(tmp_path / "logs" / "inside", 5)
    stories.healthy(tmp_path / "outside", 5)
    server = tensorboard(tmp_path / "logs")
    assert list(server.runs()) == ["inside"]
    for run in ("../outside", str(tmp_path / "outside")):
        assert server.get(f"{ROUTES}csv?run={urllib.parse.quote(run)}")[0] == 404


def test_a_run_with_no_steps_has_no_step_table(server):
    assert server.get(f"{ROUTES}step?run=unreadable&step=0")[0] == 404


@pytest.mark.parametrize("run", ["digits", "plain", "unreadable", "restarted", "scaled"])
@pytest.mark.parametrize("route", [*RANGE_ROUTES, "overview", "siblings", "moved_first"])
@pytest.mark.parametrize("steps", ["", f"&first=-{'9' * 18}&last=-1", f"&first={'9' * 18}"])
def test_replies_are_strict_json(server, run, route, steps):
    query = f"run={run}&tensor=gradient:gradients&step=2&restart=0{steps}"
    status, _, text = server.get(f"{ROUTES}{route}?{query}")
    assert status == 200, text
    json.loads(text, parse_constant=pytest.fail)


def test_trainings_have_their_state_and_first_bad_step(server):
    runs = server.trainings()
    found = [(runs[n]["state"], runs[n]["step"]) for n in ("digits", "drifting", "scaled")]
    assert found == [("failing", 720), ("warning", 576), ("healthy", None)]


def test_csv_keeps_to_the_steps_and_tensors_asked_for(server):
    text = server.get(f"{ROUTES}csv?run=digits&first=719&last=720&tensor=loss:loss")[2]
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [(row["step"], row["nan"]) for row in rows] == [("719", "0"), ("720", "1")]


def test_a_name_is_no_formula_in_a_spreadsheet(server):
    text = server.get(f"{ROUTES}csv?run={urllib.parse.quote(stories.MARKUP)}")[2]
    assert next(csv.DictReader(io.StringIO(text)))["tensor"] == "'=1+1"
