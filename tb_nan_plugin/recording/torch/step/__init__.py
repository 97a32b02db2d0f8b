"""What the machine gathers of a step, and how it hands that to the recorder."""
