"""The Keras callback: what is the same on every backend. It imports none of them."""
