"""Which units go where, under which names, and why. Nothing here handles text."""
