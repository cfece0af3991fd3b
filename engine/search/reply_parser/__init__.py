"""Parsers for the pings and the guess of a fog reply. They are linear and never raise."""
