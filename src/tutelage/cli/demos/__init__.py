"""The demo's lessons. They use the services only as a platform would, through the client."""
