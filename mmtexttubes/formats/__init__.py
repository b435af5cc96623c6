"""Label files and images, to and from arrays."""
