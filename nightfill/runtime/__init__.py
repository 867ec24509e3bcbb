"""A run, its artifacts and their readers, the list of jobs, and Spark."""
