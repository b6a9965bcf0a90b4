"""What client and server share: the operations, their encoding, and gathering calls into one commit."""
