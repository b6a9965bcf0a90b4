"""How a request's operation reaches the engine: who may send it, and where it runs or waits."""
