"""Untrusted search, which proposes certificates."""
