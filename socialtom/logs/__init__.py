"""What happened and who saw it. Never the truth about minds."""
