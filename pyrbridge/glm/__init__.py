"""Native linear and generalised linear fits, and the detection of separation."""
