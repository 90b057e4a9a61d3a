"""One pure function per measure, and the catalogue that names them."""
