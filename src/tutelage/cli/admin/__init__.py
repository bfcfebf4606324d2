"""Commands for operators: running the services, backups and API keys."""
