"""The JSON documents, printed for people. A local result and a server's look alike."""
