"""Reads files as people save them, and writes files whole or not at all."""
