"""The checks that need a real GPU: ``collect`` runs them on a node, and ``merge`` takes in what it leaves."""
