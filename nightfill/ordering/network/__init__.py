"""Warehouses and stores: risk pooling, allocation and transshipment."""
