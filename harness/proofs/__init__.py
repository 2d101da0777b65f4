"""Lean builds, proof audits and certificates. See docs/proofs.md."""
