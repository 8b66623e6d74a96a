"""What a config key runs: its jobs, their points and their priority."""
