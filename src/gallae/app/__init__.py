"""The workbench: a local page on which the whole job is done without a terminal."""
