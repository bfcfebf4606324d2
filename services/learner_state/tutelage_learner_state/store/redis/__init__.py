"""The Redis store, and the connections to a single server, Sentinel or Cluster."""
