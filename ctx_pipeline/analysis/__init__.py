"""Statistics over judgments, in polars and scipy."""
