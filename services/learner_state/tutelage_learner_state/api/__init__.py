"""The gRPC servicers. Each handler parses a request, calls the domain and formats the result."""
