"""Probes that a model proposes for a chat log."""
