"""Bytes and text: compression, encodings and safe writing."""
