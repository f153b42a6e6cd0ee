"""A lab day: the schedule, the start, the outcome and the ledger of real trials."""
