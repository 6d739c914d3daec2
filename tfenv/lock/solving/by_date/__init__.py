"""This package chooses the versions of a preferred date, and later ones only where it must.

uv knows only a hard limit on dates, so this package moves that limit for the packages that need it.
Start at `resolve_by_date` in `resolve.py`.
"""
