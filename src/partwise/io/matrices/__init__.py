"""Matrices in any format, and raw material that becomes one."""
