"""The stages of guided clustering."""
