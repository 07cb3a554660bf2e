"""One value with its pages and the rule that read it, for someone who has no ledger."""
