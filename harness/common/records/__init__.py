"""Plain records that the controller and the stack under test exchange, and their stored form."""
