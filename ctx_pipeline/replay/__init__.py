"""Plays a script through a strategy, and accounts for budget, evidence and cost."""
