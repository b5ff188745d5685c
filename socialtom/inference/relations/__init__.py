"""The social relations model, fitted to what an observer found."""
