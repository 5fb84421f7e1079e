"""Markdown checklists and decision records as graphs. Imports no other room."""
