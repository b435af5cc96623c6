"""The paper's detector: Mask R-CNN with a tube head."""
