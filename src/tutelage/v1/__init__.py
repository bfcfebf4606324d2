"""Code generated from proto/tutelage/v1 by `make generate`."""
