"""What is listened to: jobs, their sources and turns, the parts of long recordings, and batches."""
