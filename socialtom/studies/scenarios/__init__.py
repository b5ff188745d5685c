"""A study of scenarios, which are grid scenes or clips of motion.

reading, settings, plan      a study file, and what both kinds of study share
study_file, casts            the file of a study of scenes, and its named characters
observer, answers            what each observer would answer in those scenes
rating_models, scene_study   those answers fitted to the ratings, and scored
clip_study                   all of that for clips
result, film                 what either gives back, with its page, and a scenario's replay
"""
