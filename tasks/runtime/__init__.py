"""What ties the tasks to Prefect: retries, locks, approvals, artifacts and notices."""
