"""Scores for clips as they come: `aliquot.Scorer` and `aliquot serve`."""
