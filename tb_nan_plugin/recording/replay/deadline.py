"""How long a replay may take, with all its trials, while other workers wait for it."""

import time

_SHARE = 0.25  # of the timeout of a collective
# In seconds. It is NCCL's default, and the shortest. TensorFlow has none, but a job's watchdog may.
_USUAL_TIMEOUT = 600.0


def replay_deadline(timeout: float | None) -> float:
    """By `time.monotonic`, when a replay that begins now has to end."""
    return time.monotonic() + _SHARE * (timeout or _USUAL_TIMEOUT)
