"""Why test sets differ, after NIST's report of 2000. `recipes.calibration` runs the system and measures the audio."""
