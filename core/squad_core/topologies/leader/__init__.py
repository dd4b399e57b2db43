"""leader: one role hands out the work turn by turn, and keeps a ledger of it."""
