"""A fit that is carried elsewhere: into a folder and back, and before other menus."""
