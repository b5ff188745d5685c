"""The people of a fit as a society, who choose again on the menus of their own log."""
