"""Making the golden outputs and their error budgets. Runs inside a stack."""
