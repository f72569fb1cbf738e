"""Files, pictures, tables and video, in and out."""
