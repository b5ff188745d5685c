"""The observer of minds that change."""
