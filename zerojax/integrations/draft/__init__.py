"""League of Legends drafts: professional matches, read from files and checked."""
