"""What a design is: kinds of gene, sampling, and the values that the user sees."""
