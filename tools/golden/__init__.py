"""Makes the golden outputs and their error budgets. It runs inside a stack."""
