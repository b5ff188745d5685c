"""What a study could show before it is run.

rating_study, rating_power   a study of ratings, and its power from simulated raters
search, layouts, selection   the scenarios that best tell two models apart
menu_takers, choice_power    a study of choices: simulated people, and what inference recovers
result                       what either gives back
"""
