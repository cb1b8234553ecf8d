"""Ablations: variants of a config, trained on several seeds, judged alike and compared."""
