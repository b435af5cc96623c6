"""TextTubes+: tubes as proposals, refined along their own axis."""
