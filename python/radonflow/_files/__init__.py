"""The file formats. docs/files.md describes them."""
