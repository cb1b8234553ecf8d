"""What is made of finished runs: studies, diagnosis and the report."""
