"""The pictures in reports. Each function draws plain data on a matplotlib figure."""
