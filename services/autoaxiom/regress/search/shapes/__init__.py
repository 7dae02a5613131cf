"""The shapes that laboratories meet, and sums of them."""
