"""The default method: H and the tag codes learned together under a ranking loss."""
