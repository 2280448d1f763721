"""Asking a language model about chosen rows, and weighing its answers against people's."""
