"""The archive that `just_in_time` reads, its tools, and the two ways of calling them."""
