"""Logging scores to the tools that people follow their training in."""
