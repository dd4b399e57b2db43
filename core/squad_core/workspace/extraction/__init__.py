"""Turns documents into text. An extractor raises InvalidInput to say why it cannot."""
