"""What every package uses and that knows nothing of shops: arrays, errors and files."""
