"""Linear mixed models, from cross-products alone (Bates, Alday and Kokandakar 2025)."""
