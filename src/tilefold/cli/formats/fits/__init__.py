"""FITS images. astropy parses the headers; the pixels are mapped and scaled here, a block at a time."""
