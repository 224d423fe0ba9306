"""Whole jobs, from labelled recordings to a measured model."""
