"""The `llm` proposer: three agents behind any OpenAI-compatible endpoint."""
