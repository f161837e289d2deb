"""What the learners on tables and tiles share."""
