"""From photos to tubes and text."""
