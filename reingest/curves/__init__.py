"""What is due on each curve of the dashboard, what is stored, and what is shown."""
