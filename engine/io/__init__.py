"""File input and output: problem files, row storage and atomic writes."""
