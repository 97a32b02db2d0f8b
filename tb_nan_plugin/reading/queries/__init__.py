"""What the tab asks of a run. Each query takes a RunLog and its lock, and returns strict JSON."""

from tb_nan_plugin.reading.queries.clipping import clipping
from tb_nan_plugin.reading.queries.differences import differences, parting
from tb_nan_plugin.reading.queries.heat_map import heat_map
from tb_nan_plugin.reading.queries.moved_first import moved_first
from tb_nan_plugin.reading.queries.overview import overview
from tb_nan_plugin.reading.queries.pinpoint import EXTREMES, pinpoint
from tb_nan_plugin.reading.queries.series import series
from tb_nan_plugin.reading.queries.shared.scan import View
from tb_nan_plugin.reading.queries.siblings import siblings
from tb_nan_plugin.reading.queries.step_table import NoStepsError, next_failure, step_table
from tb_nan_plugin.reading.queries.trouble import trouble

__all__ = [
    "NoStepsError",
    "View",
    "clipping",
    "differences",
    "parting",
    "heat_map",
    "next_failure",
    "overview",
    "series",
    "siblings",
    "moved_first",
    "pinpoint",
    "EXTREMES",
    "step_table",
    "trouble",
]
