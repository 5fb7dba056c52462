"""Human ratings: blind sheets out, ratings in, and how far the annotators agree."""
