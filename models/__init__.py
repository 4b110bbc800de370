"""What things are, and their readers. No search and no verdict."""
