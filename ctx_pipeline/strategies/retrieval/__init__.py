"""Indexes, scores and packing, shared by the strategies that search the history."""
