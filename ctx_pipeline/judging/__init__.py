"""Judges and their calibration."""
