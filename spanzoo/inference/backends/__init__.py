"""The backends, which run a network's forward pass on a batch of named inputs."""
