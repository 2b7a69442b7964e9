"""Labelling image regions: arrays in, arrays out."""
