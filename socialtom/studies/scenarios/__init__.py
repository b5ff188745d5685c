"""A study of scenarios: its file, its observers, its raters and its report."""
