"""`python -m ctx_pipeline` is `ctx-pipeline`."""

import sys

from ctx_pipeline.cli.main import program

if __name__ == "__main__":
    sys.exit(program())
