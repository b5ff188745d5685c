"""The observer of regard within regard, which samples the whole network at once."""
