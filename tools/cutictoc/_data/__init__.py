"""The capture: its columns and metadata, how a file becomes one, and how one is filtered or merged with others."""
