"""tagindex beside other taggers. Each runs in a process and an environment of its own."""
