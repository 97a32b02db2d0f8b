"""Works out from a trace what a step's state is, and where its rows are measured."""
