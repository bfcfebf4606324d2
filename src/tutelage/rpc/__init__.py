"""Between gRPC and the domain: conversions, error mapping, links and the server."""
