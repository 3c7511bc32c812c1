"""The gRPC and HTTP services of tagindex."""
