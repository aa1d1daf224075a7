"""The known issues, as data: one file of ``issues/`` each."""
