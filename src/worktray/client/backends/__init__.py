"""The two backends: one runs the engine in this process, and one calls a server over HTTP."""
