"""Rows and columns, whatever file they came from: headers, cells, texts and labels."""
