"""The gRPC server, and what a call passes through on its way to a servicer."""
