"""Finding the conditions that carry a proof. `induction` alone decides; all else here only guesses."""
