from tfenv.plan.advice.several_cards import held_back_warning as held_back_warning  # FORWARD
