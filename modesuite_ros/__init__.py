"""Run MoDeSuite policies on a Spot with an arm, and say how well they did."""

import os

# onnxruntime reads this when it is imported.
os.environ['ORT_DISABLE_TELEMETRY'] = '1'
# gRPC logs each dropped connection to standard error. The errors that it raises say the same.
os.environ.setdefault('GRPC_VERBOSITY', 'NONE')
# Spot is on the local network or on loopback, so gRPC must not fall back to https_proxy.
os.environ.setdefault('grpc_proxy', '')
