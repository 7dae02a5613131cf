"""Which laws breed, which proposals earn a proof, and which law is the result."""
