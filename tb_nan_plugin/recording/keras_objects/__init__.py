"""What is known of Keras's layers, optimizers and variables. It imports no backend."""
