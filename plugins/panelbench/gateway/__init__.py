"""The recording gateway: a loopback endpoint through which an agent's SDK calls the run's model."""
