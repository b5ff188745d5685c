"""World files and rules, compiled to sparse tables of states, transitions and payoffs."""
