"""One parser for each region file format, and the matching of annotations to images."""
