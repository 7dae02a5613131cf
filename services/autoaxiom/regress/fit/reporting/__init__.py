"""What is said of a chosen formula: its scores, its constants' errors, and the doubts about it."""
