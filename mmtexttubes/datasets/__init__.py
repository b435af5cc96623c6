"""The dataset, the medial-axis transforms and the generator of synthetic text."""
