"""The gateway: every RPC over HTTP and JSON, in the form of the Connect protocol."""
