"""Reads the scalars and histograms that other programs wrote."""
