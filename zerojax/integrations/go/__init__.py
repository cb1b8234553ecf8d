"""Go on the host: game records, and both ends of the Go Text Protocol."""
