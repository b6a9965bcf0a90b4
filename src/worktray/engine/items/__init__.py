"""An item's life: adding, taking, holding, ending, editing and reading it."""
