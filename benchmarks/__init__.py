"""Measurements that are too long for the tests. `make bench` runs them."""
