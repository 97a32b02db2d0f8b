"""Watches one training step while it is traced, or while it runs eagerly."""
