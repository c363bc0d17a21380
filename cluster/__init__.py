"""Runs the distributed set-up on one machine."""
