"""Remove eyeglasses from faces and measure what that does to recognition."""
