"""The commands. Each is a thin call of a public function, which it imports only when run."""
