"""Compiled inner loops, over arrays only."""
