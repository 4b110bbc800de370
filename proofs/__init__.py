"""The home of proof scripts for closed forms. It holds none yet."""
