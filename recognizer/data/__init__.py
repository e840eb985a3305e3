"""What is listened to: audio, corpora, and simulated conditions."""
