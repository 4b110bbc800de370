"""The checker for network properties and output ranges. See docs/soundness.md."""
