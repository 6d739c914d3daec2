"""This package chooses the versions of a preferred date, and later ones only where it must.

uv knows only a hard limit on dates, so this package moves that limit for the packages that need it.

Enter at `plan_packages`. There are four layers, each of which calls the next, perhaps several times:

1. `plan_packages` decides which of a plan's packages follow the date. `recipe` loads the exceptions.
2. `resolve` resolves what existed on that day, and then adds what came later.
3. `later_days` gives a later day to the packages that make a run fail.
4. `compiled_sources` runs uv, and prefers a nearby wheel to a source package that needs a compiler.

They share `releases`, which knows when each version came out, `inputs`, which changes the days that uv is
given, and `requirements`, which reads the versions that are asked for.
"""
