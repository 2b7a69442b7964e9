"""All disk access: matrices, hints, images, annotations and model files."""
