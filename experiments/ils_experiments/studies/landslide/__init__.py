"""The landslide study of Chaturvedi and Dutt (2021)."""
