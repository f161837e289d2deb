"""What the learners on tables and tiles share, and the two that learn by temporal differences."""
