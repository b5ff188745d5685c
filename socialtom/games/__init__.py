"""What two-agent games share: joint tables, types of mind and best responses."""
