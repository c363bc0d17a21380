"""Other libraries' memory, run as strategies. Each needs an optional extra."""
