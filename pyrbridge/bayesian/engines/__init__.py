"""Enumeration and sampling of models, natively or by BMS."""
