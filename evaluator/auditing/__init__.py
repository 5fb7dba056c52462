"""Looking for what a task gives away, and for what it cannot measure."""
