"""The trainer's end of Unity ML-Agents: its wire protocol, its players and its recordings."""

from zerojax.errors import needing

with needing("unity"):
    import google.protobuf  # noqa: F401
    import grpc  # noqa: F401
