"""Pretrained sentence encoders: finding, identifying and running them, and keeping the vectors."""
