"""Training: the settings, the run directory, optimizers, devices, and the Keras callback that validates and saves."""
