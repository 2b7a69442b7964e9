"""Compilation, threads, errors and shared types."""
