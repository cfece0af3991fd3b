"""Code that several problem types share. Nothing here imports a problem type."""
