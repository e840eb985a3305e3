"""Time, memory and accuracy of hub4, beside other programs that do the same jobs."""
