"""`tb-numerics run`: records a script that was not changed.

The command becomes `python SCRIPT`, with `startup/` on PYTHONPATH. So the script is run by Python
itself, and the processes that it starts are recorded too. Nothing here imports a framework or
NumPy.
"""
