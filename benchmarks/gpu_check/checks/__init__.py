"""What the steps do. Each step's function takes a `Context`, and returns figures or raises."""
