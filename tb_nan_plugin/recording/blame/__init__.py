"""How harm flows through the ops of a replay, for every framework. Start at `taints.py`."""
