"""What people see of a report: its summary, the origins of a shape, and the HTML page."""
