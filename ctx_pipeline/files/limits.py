"""The sizes past which a file is refused."""

MB = 1_000_000

MAX_FILE_BYTES = 8_000 * MB
"""Of a streamed file, after unpacking."""
MAX_WHOLE_BYTES = 256 * MB
"""Of what is held in memory at once: one JSON record, or a file that is not streamed."""
MAX_EXPANSION = 200
"""How many times gzip may multiply a file's size."""
MAX_DEPTH = 100
"""Of lists and mappings inside each other."""
