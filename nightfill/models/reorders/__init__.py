"""Which of their earlier products each customer will buy in their next order."""
