"""An inbox. `folder` polls it, `arrivals` says which file is next, and `tickets` keeps each file's state on disk."""
