"""Games as data: self-play that is saved to a file, and training from files."""
