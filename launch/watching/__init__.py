"""Evaluating checkpoints as a trainer writes them."""
