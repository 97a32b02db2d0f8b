"""Records TensorFlow and Keras: Monitor, the callback and the summary calls."""
