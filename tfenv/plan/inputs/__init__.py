"""This package checks the text of a request, which is the first step of planning.

Enter at `checked_request.check_request`. Anything malformed raises BadRequest here.

- `machine` describes the machine to plan for: the host, with `--platform`, `--gpu` and so on applied.
- `mistyped` guesses which version the user meant to type.
- `named_cards` parses the value of `--gpu`.
- `requirements` parses the packages that the user adds.
"""
