"""A log in, a posterior out. Nothing here can import a world."""
