"""A small shop, with one module that has grown too big."""
