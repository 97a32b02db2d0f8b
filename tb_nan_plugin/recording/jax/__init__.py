"""Records JAX: traces a step once, compiles it with statistics and a guard, and replays it."""
