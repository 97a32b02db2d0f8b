"""The warning for a loss or a gradient that leaps far beyond its recent spread."""

from tb_nan_plugin.diagnosis.warnings.leap_watch import HISTORY, LeapWatch

__all__ = ["HISTORY", "LeapWatch"]
