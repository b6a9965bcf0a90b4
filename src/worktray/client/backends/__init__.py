"""The two ways to an engine: in this process, or over HTTP to a server."""
