"""Where a run's data comes from. All trainers share the driver and the update."""
