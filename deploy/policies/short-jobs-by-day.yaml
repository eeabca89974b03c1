# In the working day only sessions and batch jobs of up to an hour run.
# Longer jobs run at night and at weekends.
windows:
  workday:
    hours: Mon-Fri 09:00-18:00

rules:
  - name: short-jobs-by-day
    during: workday
    max_time: 1h

# Sessions go ahead of the queue, so bound them.
interactive:
  max_per_user: 2
  max_time: 8h
  max_unattached: 1h
