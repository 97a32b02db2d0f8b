"""What TensorFlow and Keras keep inside: private names, variables and graphs."""
