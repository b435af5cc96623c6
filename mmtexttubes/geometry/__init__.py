"""Pure, batched functions on tubes and polygons."""
