"""People's ratings as they were saved: finding the tables, reading them, and leaving raters out."""
