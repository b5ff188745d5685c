"""Files as people save them in, and results that are whole or absent out."""
