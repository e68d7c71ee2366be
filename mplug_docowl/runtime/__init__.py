"""What this machine and environment can do: lock, device, attention, memory, children."""
