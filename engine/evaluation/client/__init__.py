"""The client for OpenAI-compatible chat servers. Only `transport` imports the openai SDK."""
