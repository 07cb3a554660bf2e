"""What a ledger gives out: exports, the feed, history, `why`, and deliveries."""
