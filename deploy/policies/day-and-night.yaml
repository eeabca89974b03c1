# Sessions from 09:00 to 21:00, batch work from 21:00 to 09:00.
windows:
  day:
    hours: 09:00-21:00

rules:
  - name: no-batch-by-day
    during: day
    deny: true
  - name: no-sessions-by-night
    outside: day
    jobs: [interactive]
    deny: true

# Sessions go ahead of the queue, so bound them.
interactive:
  max_per_user: 2
  max_unattached: 1h
