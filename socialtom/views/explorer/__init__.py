"""report.html: one file that works offline. `page` assembles it from the rest of this folder."""
