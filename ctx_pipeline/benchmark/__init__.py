"""The benchmark file, and the plan that a run pins from it."""
