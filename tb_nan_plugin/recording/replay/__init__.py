"""What every framework's replay shares: taints, the origin op and trials. Start at `taints.py`."""
