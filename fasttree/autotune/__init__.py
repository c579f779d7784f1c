"""The self-tuning tree, which chooses among trees on held-out rows. Start at tuner.py."""
