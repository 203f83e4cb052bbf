"""The matching study of Belogolova and Daitch: `ils replicate matching`."""
