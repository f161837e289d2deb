"""What learners, methods and the library say to each other."""
