# Batch work may fill every GPU, but starts only while no session waits.
# A session that has waited 20 minutes evicts it.
rules:
  - name: sessions-first
    yield_to: [interactive]

interactive:
  preempt_after: 20m
  # Sessions go ahead of the queue, so bound them.
  max_per_user: 2
  max_time: 8h
  max_unattached: 1h
