"""The checks behind `ctx_pipeline.testing`."""
