"""Running a detector over footage, and writing what it finds."""
