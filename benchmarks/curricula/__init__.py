"""From small tasks to large ones, across different spaces. See docs/skills.md."""
