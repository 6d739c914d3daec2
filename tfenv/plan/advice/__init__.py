"""This package tells the user what would work instead. It plans each suggestion before it offers it.

- `refusal.explain_rejection` turns a rejection into the error that the user sees, with its hint.
- `alternatives` searches for the smallest edits that make a rejected request work.
- `other_releases` finds a release that avoids a hardware problem, for a plan or for an existing lock.
- `several_cards` says which of a machine's cards holds the plan back, and how to leave it out.
"""
