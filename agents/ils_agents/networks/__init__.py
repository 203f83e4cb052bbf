"""Small recurrent networks that predict and imitate people, run in NumPy."""
