"""What every course kind shares. Nothing here does I/O or reads a clock."""
