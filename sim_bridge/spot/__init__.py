"""The virtual Spot: the real gRPC API, over TLS on loopback, in front of a physics world."""
