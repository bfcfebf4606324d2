"""What operators use: API keys, backup and restore, and the store's metrics."""
