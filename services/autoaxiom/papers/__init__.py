"""What the two papers print, and the problems, judge and side studies that reproduce them."""
