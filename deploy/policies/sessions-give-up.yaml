# A session that cannot start within 15 minutes is removed, and its owner is told why.
interactive:
  give_up_after: 15m
