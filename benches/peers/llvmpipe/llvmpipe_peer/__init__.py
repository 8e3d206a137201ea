"""Times alberti against Mesa's llvmpipe on the same scenes."""
