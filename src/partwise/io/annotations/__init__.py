"""The labels of images."""
