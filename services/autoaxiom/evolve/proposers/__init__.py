"""Where the structure of a law comes from: typed mutation, or a language model."""
