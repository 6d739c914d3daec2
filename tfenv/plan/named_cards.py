from tfenv.plan.inputs.named_cards import parse_named_cards as read_cards  # FORWARD

__all__ = ["read_cards"]  # FORWARD
