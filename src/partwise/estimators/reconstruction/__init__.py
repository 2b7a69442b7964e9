"""Classification by reconstruction error."""
