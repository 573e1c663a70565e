"""From the publishers' folders to decoded images with their labels."""
